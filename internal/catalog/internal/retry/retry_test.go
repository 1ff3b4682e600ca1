package retry

import (
	"context"
	"io"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"bergfs/internal/fault"
)

func attempts(ctx context.Context, failure error) (count int, err error) {
	_, err = Do(ctx, func() (int, error) { count++; return 0, failure })
	return count, err
}

// The clock in these tests is synctest's.
func TestDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outage := fault.Unavailable.Errorf("%w", io.ErrUnexpectedEOF)
		for failure, want := range map[error]int{
			nil: 1, fault.Denied.Errorf("no"): 1, fault.Unavailable.Errorf("%w", syscall.ECONNREFUSED): 3, Briefly(outage): 3,
		} {
			count, _ := attempts(t.Context(), failure)
			assert.Equal(t, want, count, failure)
		}
		count, err := attempts(t.Context(), outage)
		assert.Greater(t, count, briefAttempts)
		assert.Same(t, outage, err)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err = attempts(ctx, outage)
		assert.Same(t, outage, err, "no wait outlasts the deadline")

		ctx, cancel = context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		_, err = attempts(ctx, outage)
		assert.ErrorIs(t, err, context.Canceled)
	})
}
