"""Mounting with bergfs, rclone or s3fs, and timing work through the mount."""

import os
import select
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from measure import Sample
from processes import Command, Failure, background, peak_memory
from workspace import TOOLS, Workspace

MOUNT_SECONDS = 60
RCLONE = TOOLS / "rclone/bin/rclone"
S3FS = TOOLS / "mounts/bin/s3fs"


@dataclass(frozen=True)
class Daemon:
    """A command that serves in the foreground. It is given a mountpoint and an empty cache directory."""

    command: Callable[[Path, Path], Command]
    env: Mapping[str, str] = field(default_factory=dict)
    user: int | None = None
    notifies: bool = True  # says when it is ready, as to systemd


@dataclass(frozen=True)
class Mount:
    root: Path
    pid: int
    started: float


def bergfs(space: Workspace, source: Path | str, *flags: str | Path, user: int | None = None) -> Daemon:
    return Daemon(lambda root, cache: [space.bergfs, "mount", source, root, "--cache-dir", cache, *flags], user=user)


def rclone(source: Path | str, *flags: str, user: int | None = None) -> Daemon:
    common = ["--read-only", "--config", os.devnull, *flags]
    return Daemon(lambda root, cache: [RCLONE, "mount", source, root, "--cache-dir", cache, *common], user=user)


@contextmanager
def mounted(space: Workspace, daemon: Daemon) -> Iterator[Mount]:
    with (
        tempfile.TemporaryDirectory(dir=space.scratch) as name,
        tempfile.TemporaryFile(dir=space.scratch) as log,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices,
    ):
        home = Path(name)
        root, cache = home / "mount", home / "cache"
        root.mkdir()
        cache.mkdir(0o700)
        notices.bind(f"{home}/ready")
        if daemon.user is not None:
            for path in (home, *home.iterdir()):
                os.chown(path, daemon.user, daemon.user)
        env = {**daemon.env, "HOME": name, "NOTIFY_SOCKET": notices.getsockname()}
        started = time.perf_counter()
        try:
            with background(daemon.command(root, cache), log, env=env, user=daemon.user) as process:
                while not (select.select([notices], [], [], 0.002)[0] if daemon.notifies else _await_mount(root)):
                    if process.poll() is not None or time.perf_counter() > started + MOUNT_SECONDS:
                        raise Failure("it did not mount")
                yield Mount(root, process.pid, started)
        except (Failure, OSError) as failure:
            log.seek(0)
            raise Failure(f"{failure}\nthe daemon's log ends:\n{log.read()[-2000:].decode(errors='replace')}") from None
        finally:
            if _is_mounted(root):  # a daemon that has crashed leaves its mount behind
                subprocess.run(["fusermount3", "-uz", root], check=True)


def _is_mounted(root: Path) -> bool:
    spelled = str(root).replace(" ", r"\040")
    return f" {spelled} " in Path("/proc/self/mountinfo").read_text()


def _await_mount(root: Path) -> bool:
    time.sleep(0.002)
    return _is_mounted(root)


def through[Output](
    space: Workspace,
    daemon: Daemon,
    work: Callable[[Path], Output],
    answer: Callable[[Output], str],
    *,
    first: Callable[[Path], object] | None = None,
) -> Callable[[bool], Sample]:
    """Time a new mount and work on it. If there is something to do first, the clock starts after that."""

    def run(wants_answer: bool) -> Sample:
        with mounted(space, daemon) as mount:
            started = mount.started
            if first:
                first(mount.root)
                started = time.perf_counter()
            output = work(mount.root)
            seconds = time.perf_counter() - started
            peak = peak_memory(Path(f"/proc/{mount.pid}/status").read_text())
            return Sample(seconds, peak, answer(output) if wants_answer else None)

    return run
