package cli

import (
	"context"
	"io"
	"log/slog"
	"os"
	"runtime/debug"

	"bergfs/internal/catalog/connect"
	"bergfs/internal/fault"
	"bergfs/internal/monitor"
	"bergfs/internal/stack"
	"bergfs/internal/vfs"
)

// open opens a source, and gives the process its log and its memory limit. The
// mountpoint is "" for a command that mounts nothing.
func (s *settings) open(ctx context.Context, typed, mountpoint string) (*stack.Stack, error) {
	source, err := connect.Resolve(typed, s.properties)
	if err != nil {
		return nil, err
	}
	log, err := s.openLog(connect.Secrets(source))
	if err != nil {
		return nil, err
	}
	slog.SetDefault(log.Logger)
	warnOfTypos(log, source.Properties)

	s.config.Source = source
	s.config.Mountpoint = mountpoint
	s.config.Monitor = log
	s.config.Release = release()
	tree, err := stack.Open(ctx, s.config)
	if err != nil {
		return nil, err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(tree.Shares.Heap)
	}
	return tree, nil
}

func (s *settings) openLog(secrets []string) (*monitor.Monitor, error) {
	var output io.Writer = os.Stderr
	if s.logFile.path != "" {
		if err := s.logFile.reopen(); err != nil {
			return nil, fault.Invalid.Errorf("the log file cannot be written: %w", err).WithRemedy("choose another --log-file")
		}
		output = &s.logFile
	}
	return monitor.New(monitor.Options{Output: output, Level: s.logLevel, JSON: s.logJSON, Secrets: secrets}), nil
}

// reopenLog lets the log file be rotated.
func (s *settings) reopenLog(tree *stack.Stack) {
	if s.logFile.path == "" {
		return
	}
	if err := s.logFile.reopen(); err != nil {
		tree.Monitor.Error("the log file cannot be opened again", "cause", err)
	}
}

// mask hides the secrets of the source, once they are known.
func (s *settings) mask(text string) string {
	if s.config.Monitor == nil {
		return text
	}
	return s.config.Monitor.Mask(text)
}

// filesOf returns the tree for a command that reports failures by itself.
func filesOf(tree *stack.Stack) *vfs.FS {
	return vfs.New(tree.Root(), vfs.Options{Monitor: tree.Monitor, Lists: tree.Lists})
}
