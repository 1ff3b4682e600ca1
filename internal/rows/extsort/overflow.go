package extsort

import (
	"errors"
	"fmt"
	"os"

	"bergfs/internal/fault"
)

// OrTemporary makes spills that go on in the system's temporary directory once those of
// newSpill refuse. So a sort is not failed by a disk cache that is small, full or off.
func OrTemporary(newSpill func() (Spill, error)) func() (Spill, error) {
	return func() (Spill, error) {
		preferred, refusal := newSpill()
		spill := &overflow{refusal: refusal}
		if refusal == nil {
			spill.preferred = preferred
		}
		return spill, nil
	}
}

// overflow has its first bytes in the preferred spill, and the rest in a nameless file.
type overflow struct {
	preferred     Spill
	preferredSize int64
	// refusal is why the preferred spill takes no more.
	refusal error
	rest    *os.File
}

func (o *overflow) Write(p []byte) (int, error) {
	if o.refusal == nil {
		_, o.refusal = o.preferred.Write(p)
	}
	if o.refusal == nil {
		o.preferredSize += int64(len(p))
		return len(p), nil
	}
	if err := o.writeRest(p); err != nil {
		return 0, fault.Damaged.Errorf("%w, and the temporary directory has no room either (%w)", o.refusal, err).
			WithRemedy("raise --memory or --cache-size, or point --cache-dir or TMPDIR at a disk that has room")
	}
	return len(p), nil
}

func (o *overflow) writeRest(p []byte) (err error) {
	if o.rest == nil {
		o.rest, err = os.CreateTemp("", "bergfs-sort-")
		if err != nil {
			return err
		}
		if err := os.Remove(o.rest.Name()); err != nil {
			return fmt.Errorf("unlinking a spill: %w", err)
		}
	}
	_, err = o.rest.Write(p)
	return err
}

func (o *overflow) ReadAt(p []byte, offset int64) (int, error) {
	if o.rest == nil && o.preferred != nil {
		return o.preferred.ReadAt(p, offset)
	}
	first := int(min(max(o.preferredSize-offset, 0), int64(len(p))))
	if first > 0 {
		n, err := o.preferred.ReadAt(p[:first], offset)
		if n < first || n == len(p) {
			return n, err
		}
	}
	n, err := o.rest.ReadAt(p[first:], offset+int64(first)-o.preferredSize)
	return first + n, err
}

func (o *overflow) Close() (err error) {
	if o.preferred != nil {
		err = o.preferred.Close()
	}
	if o.rest != nil {
		err = errors.Join(err, o.rest.Close())
	}
	return err
}
