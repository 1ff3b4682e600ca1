package fs

import (
	"errors"
	"os"

	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"bergfs/internal/fault"
)

// canAnnounceSizes is unset because macFUSE has not been tried with it.
const canAnnounceSizes = false

// passthrough does not exist in macFUSE.
type passthrough struct{}

func (*passthrough) register(*fuse.Server, uintptr) int32 { return 0 }
func (*passthrough) unregister(*fuse.Server, int32)       {}

func stackDepth([]string) int { return 1 }

func awaitMount(server *fuse.Server) error {
	err := server.WaitMount()
	if errors.Is(err, os.ErrPermission) {
		return nil
	}
	return err
}

func widenReadAhead(*mountinfo.Info) {}

func hasMountHelper() bool { return true }

func checkFUSE(bool) error {
	if _, err := os.Stat("/Library/Filesystems/macfuse.fs"); err != nil {
		return fault.Unsupported.Errorf("macFUSE is not installed").WithRemedy("install it; bergfs ls and bergfs cat work without it")
	}
	return nil
}

func unmount(dir string, lazy bool) error {
	if lazy {
		return unix.Unmount(dir, unix.MNT_FORCE)
	}
	return unix.Unmount(dir, 0)
}
