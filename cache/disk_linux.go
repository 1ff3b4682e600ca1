package cache

import (
	"os"

	"golang.org/x/sys/unix"
)

// Filesystems differ in whether they allow direct I/O, and in what must be aligned for it.
// So these functions try it, and return how many bytes that moved.

// writePastPageCache writes pieces at the start of a file.
func writePastPageCache(file *os.File, pieces [][]byte) int64 {
	return int64(directly(file, func(fd int) (int, error) { return unix.Pwritev(fd, pieces, 0) }))
}

func readPastPageCache(file *os.File, p []byte, offset int64) int {
	return directly(file, func(fd int) (int, error) { return unix.Pread(fd, p, offset) })
}

func directly(file *os.File, transfer func(fd int) (int, error)) int {
	fd := file.Fd()
	if _, err := unix.FcntlInt(fd, unix.F_SETFL, unix.O_DIRECT); err != nil {
		return 0
	}
	count, transferErr := transfer(int(fd))
	_, resetErr := unix.FcntlInt(fd, unix.F_SETFL, 0)
	if transferErr != nil || resetErr != nil {
		return 0
	}
	return count
}
