// Package monitor is what a running bergfs says about itself: its log, the recent
// errors in .bergfs/errors.log, and the counters and work in .bergfs/status.json.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"bergfs/internal/fault"
)

const (
	// One command asks several times about one path, and should log one line.
	repeatWindow = 5 * time.Second
	// rememberedLines is how many distinct lines are checked for repeats.
	rememberedLines = 1024
	// rememberedSubjects is how many subjects of WarnOnce are told apart.
	rememberedSubjects = 16384
)

// Options say where and how to log.
type Options struct {
	Output io.Writer
	Level  slog.Level
	JSON   bool
	// Secrets are masked wherever they appear, as a last defence.
	Secrets []string
}

// Monitor is safe for concurrent use.
type Monitor struct {
	*slog.Logger
	registry
	workList

	mask     *strings.Replacer
	recent   recentLines
	lastSeen *lru.Cache[string, time.Time]
	warned   *lru.Cache[string, struct{}]
	failures *Counter
}

// New returns a monitor with no counters but that of errors.
func New(options Options) *Monitor {
	var masks []string
	for _, secret := range options.Secrets {
		masks = append(masks, secret, "[secret]")
	}
	m := &Monitor{mask: strings.NewReplacer(masks...)}
	m.lastSeen, _ = lru.New[string, time.Time](rememberedLines)
	m.warned, _ = lru.New[string, struct{}](rememberedSubjects)
	m.failures = m.Counter("errors", "Requests that failed, other than plain misses.")

	settings := &slog.HandlerOptions{Level: options.Level, ReplaceAttr: m.maskAttr}
	var output slog.Handler = slog.NewTextHandler(options.Output, settings)
	if options.JSON {
		output = slog.NewJSONHandler(options.Output, settings)
	}
	recent := slog.NewTextHandler(&m.recent, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: m.maskAttr})
	m.Logger = slog.New(slog.NewMultiHandler(output, recent))
	return m
}

// Mask hides the secrets in a text.
func (m *Monitor) Mask(text string) string { return m.mask.Replace(text) }

func (m *Monitor) maskAttr(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); attr.Key != slog.LevelKey && (kind == slog.KindString || kind == slog.KindAny) {
		attr.Value = slog.StringValue(m.Mask(attr.Value.String()))
	}
	return attr
}

// Failure logs why a request failed, in one line.
func (m *Monitor) Failure(path, errno string, err error) {
	m.failures.Add(1)
	attrs := []any{"path", path, "errno", errno, "cause", err.Error()}
	if remedy := fault.Advice(err); remedy != "" {
		attrs = append(attrs, "remedy", remedy)
	}
	if crash, ok := errors.AsType[*fault.Panic](err); ok {
		attrs = append(attrs, "stack", string(crash.Stack))
	}
	level := slog.LevelError
	if kind := fault.KindOf(err); kind == fault.NotFound || kind == fault.Invalid {
		level = slog.LevelWarn
	}
	m.logUnlessRepeated(level, "request failed", attrs)
}

// Notice logs something wrong that did not fail a request.
func (m *Monitor) Notice(message string, attrs ...any) {
	m.logUnlessRepeated(slog.LevelWarn, message, attrs)
}

// WarnOnce logs a warning, unless there has been one about the same subject.
func (m *Monitor) WarnOnce(subject, message string, attrs ...any) {
	hasWarned, _ := m.warned.ContainsOrAdd(subject, struct{}{})
	if !hasWarned {
		m.Warn(message, attrs...)
	}
}

// HasWarned reports whether WarnOnce has been given a subject.
func (m *Monitor) HasWarned(subject string) bool { return m.warned.Contains(subject) }

func (m *Monitor) logUnlessRepeated(level slog.Level, message string, attrs []any) {
	line := fmt.Sprint(message, attrs)
	last, seen, _ := m.lastSeen.PeekOrAdd(line, time.Now())
	if seen && time.Since(last) < repeatWindow {
		return
	}
	m.lastSeen.Add(line, time.Now())
	m.Log(context.Background(), level, message, attrs...)
}

// RecentErrors returns the last warnings and errors, oldest first.
func (m *Monitor) RecentErrors() []byte { return m.recent.all() }
