package monitor

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"bergfs/internal/fault"
)

func TestAFailureIsOneLineWithPathCauseAndRemedy(t *testing.T) {
	for kind, level := range map[fault.Kind]string{fault.Damaged: "ERROR", fault.Denied: "ERROR", fault.Invalid: "WARN", fault.NotFound: "WARN"} {
		var log bytes.Buffer
		m := New(Options{Output: &log, JSON: true})
		m.Failure("db/t", "EIO", kind.Errorf("two\nlines \x1b[2J").WithRemedy("mend it"))

		var line map[string]string
		require.NoError(t, json.Unmarshal(log.Bytes(), &line))
		delete(line, "time")
		assert.Equal(t, map[string]string{"level": level, "msg": "request failed", "path": "db/t", "errno": "EIO", "cause": "two\nlines \x1b[2J", "remedy": "mend it"}, line)
		assert.Regexp(t, `^[ -~]*path=db/t[ -~]*remedy="mend it"\n$`, string(m.RecentErrors()))
	}
}

func TestRecentErrorsDoNotFollowTheLogLevel(t *testing.T) {
	var log bytes.Buffer
	m := New(Options{Output: &log, Level: slog.LevelError})
	m.Info("routine")
	m.Notice("odd")
	assert.Empty(t, log.String())
	assert.Regexp(t, `^\S+ level=WARN msg=odd\n$`, string(m.RecentErrors()))
}

func TestRepeatsAreCountedButLoggedOnceInAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		m := New(Options{Output: &log})
		for range 10 {
			m.Failure("a", "EIO", io.EOF)
			time.Sleep(repeatWindow / 5)
		}
		m.Failure("b", "EIO", io.EOF)
		assert.Equal(t, []int{2, 1}, []int{strings.Count(log.String(), "path=a"), strings.Count(log.String(), "path=b")})
		assert.EqualValues(t, 11, m.Metrics()[0].Value())
	})
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	const secret = `hun"ter2`
	for _, asJSON := range []bool{false, true} {
		var log bytes.Buffer
		m := New(Options{Output: &log, JSON: asJSON, Secrets: []string{secret}})
		m.Failure(secret, "EIO", &fault.Panic{Value: secret, Stack: []byte("stack of " + secret)})
		m.With("bound", secret).Warn("message "+secret, "error", errors.New(secret), slog.Group("group", "list", []string{secret}))
		for _, text := range []string{log.String(), string(m.RecentErrors())} {
			assert.NotContains(t, text, "ter2")
			assert.Equal(t, 7, strings.Count(text, "[secret]"), text)
		}
	}
}

func TestRecentErrorsKeepTheLastWholeLines(t *testing.T) {
	m := New(Options{Output: io.Discard})
	for i := range 600 {
		m.Warn(strings.Repeat("x", 1000), "i", i)
	}
	recent := m.RecentErrors()
	assert.LessOrEqual(t, len(recent), recentBytes)
	assert.Greater(t, len(recent), recentBytes/2)
	assert.True(t, bytes.HasPrefix(recent, []byte("time=")) && bytes.HasSuffix(recent, []byte(" i=599\n")))
}

func TestMetricsAreLiveAndSorted(t *testing.T) {
	m := New(Options{Output: io.Discard})
	m.Register(Metric{Name: "open", Gauge: true, Value: func() int64 { return 7 }})
	m.Counter("bytes", "Bytes.").Add(3)
	var got []any
	for _, metric := range m.Metrics() {
		got = append(got, metric.Name, metric.Value())
	}
	assert.Equal(t, []any{"bytes", int64(3), "errors", int64(0), "open", int64(7)}, got)
}
