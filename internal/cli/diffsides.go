package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"

	"bergfs/internal/catalog/connect"
	"bergfs/internal/memory"
	"bergfs/internal/stack"
)

// sides are the trees in which a diff finds its views. They are one without --right-source.
type sides struct{ left, right *stack.Stack }

func (s sides) close() {
	s.left.Close()
	if s.right != s.left {
		s.right.Close()
	}
}

func (d *differ) openSides(ctx context.Context, source string) (sides, error) {
	if d.rightSource == "" {
		tree, err := d.open(ctx, source, "")
		return sides{left: tree, right: tree}, err
	}
	left, err := connect.Resolve(source, d.properties)
	if err != nil {
		return sides{}, err
	}
	// The left's properties may be secrets that are not for the right's server.
	right, err := connect.Resolve(d.rightSource, d.right.properties)
	if err != nil {
		return sides{}, fmt.Errorf("--right-source: %w", err)
	}
	log, err := d.openLog(slices.Concat(connect.Secrets(left), connect.Secrets(right)))
	if err != nil {
		return sides{}, err
	}
	slog.SetDefault(log.Logger)
	d.config.Monitor = log
	d.config.Release = release()
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memory.Split(d.config.Memory).Heap)
	}
	leftTree, err := d.openHalf(ctx, left)
	if err != nil {
		return sides{}, err
	}
	rightTree, err := d.openHalf(ctx, right)
	if err != nil {
		leftTree.Close()
		return sides{}, fmt.Errorf("--right-source: %w", err)
	}
	return sides{left: leftTree, right: rightTree}, nil
}

// openHalf opens a source with half of the memory. Two such share the disk cache, as two
// processes do.
func (d *differ) openHalf(ctx context.Context, source connect.Source) (*stack.Stack, error) {
	warnOfTypos(d.config.Monitor, source.Properties)
	config := d.config
	config.Source = source
	config.Memory /= 2
	return stack.Open(ctx, config)
}
