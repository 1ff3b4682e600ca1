package cache

import (
	"os"

	"golang.org/x/sys/unix"
)

// writePastPageCache writes pieces at the start of a file, and returns how many bytes
// that were. Filesystems differ in whether they allow it, and in what must be aligned.
func writePastPageCache(file *os.File, pieces [][]byte) int64 {
	fd := file.Fd()
	if _, err := unix.FcntlInt(fd, unix.F_SETFL, unix.O_DIRECT); err != nil {
		return 0
	}
	written, writeErr := unix.Pwritev(int(fd), pieces, 0)
	_, resetErr := unix.FcntlInt(fd, unix.F_SETFL, 0)
	if writeErr != nil || resetErr != nil {
		return 0
	}
	return int64(written)
}
