package e2e

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// NewTerminal returns a pseudo-terminal's two ends.
func NewTerminal(t *testing.T) (screen, terminal *os.File) {
	descriptor, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	Need(t, "a pseudo-terminal", err == nil)
	screen = os.NewFile(uintptr(descriptor), "screen")
	t.Cleanup(func() { assert.NoError(t, screen.Close()) })
	require.NoError(t, screen.SetReadDeadline(time.Now().Add(Patience)))
	require.NoError(t, unix.IoctlSetPointerInt(descriptor, unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(descriptor, unix.TIOCGPTN)
	require.NoError(t, err)
	terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	require.NoError(t, err)
	return screen, terminal
}
