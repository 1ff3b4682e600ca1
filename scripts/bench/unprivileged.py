"""Letting an ordinary user mount, without changing the machine."""

import os
import pwd
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from processes import Failure, run

DEVICE = Path("/dev/fuse")


@contextmanager
def ordinary_user() -> Iterator[int | None]:
    """Yield the user to run as, or None if we are an ordinary user already."""
    if os.geteuid() != 0:
        yield None
    elif DEVICE.stat().st_mode & stat.S_IWOTH:
        yield pwd.getpwnam("nobody").pw_uid
    else:
        # Where no udev runs, the device is root's alone. Ours is seen only by our children.
        with tempfile.TemporaryDirectory() as devices, _private_mounts():
            run(["mount", "-t", "tmpfs", "tmpfs", devices])
            node = Path(devices) / "fuse"
            os.mknod(node, stat.S_IFCHR, DEVICE.stat().st_rdev)
            node.chmod(0o666)
            run(["mount", "--bind", node, DEVICE])
            run(["umount", devices])
            yield pwd.getpwnam("nobody").pw_uid


@contextmanager
def _private_mounts() -> Iterator[None]:
    with open("/proc/self/ns/mnt") as original:
        try:
            os.unshare(os.CLONE_NEWNS)
        except PermissionError:
            raise Failure(f"only root can open {DEVICE}, and a mount namespace is refused") from None
        try:
            run(["mount", "--make-rprivate", "/"])
            _drop_inherited_fuse_mounts()
            yield
        finally:
            os.unshare(os.CLONE_FS)  # setns refuses a thread that shares its root with others
            os.setns(original, os.CLONE_NEWNS)


def _drop_inherited_fuse_mounts() -> None:
    """Our copy of somebody's mount would keep their daemon alive after they unmount."""
    for line in reversed(Path("/proc/self/mounts").read_text().splitlines()):
        _, place, kind, *_ = line.split()
        if kind == "fuse.bergfs":
            place = re.sub(r"\\([0-7]{3})", lambda octal: chr(int(octal[1], 8)), place)
            with suppress(Failure):  # it may have gone meanwhile
                run(["umount", "--lazy", "--no-canonicalize", "--internal-only", place])
