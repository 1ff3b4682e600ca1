"""Reading one stored file from start to end."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import answers
from cases.common import read_file, reading
from data import tables
from measure import Contender, Row, Sample, compare, fastest, speed_at_least
from mounts import S3FS, Daemon, bergfs, rclone, through
from processes import note
from store import REGION, SECRET, USER, Store, distant_store, rclone_flags
from unprivileged import ordinary_user
from workspace import Workspace

LOCAL_MEBIBYTES = 2048  # enough that starting dd does not count
REMOTE_MEBIBYTES = 512

# With direct I/O, rclone is asked for large pieces in order. More threads or larger parts slow s3fs down.
RCLONE_LOCAL = ["--direct-io"]
RCLONE_REMOTE = ["--direct-io", "--vfs-read-chunk-streams=16", "--vfs-read-chunk-size=4M", "--no-modtime", "--no-checksum"]


class Readers:
    """Makes the contenders that read a table's one data file."""

    def __init__(self, space: Workspace, table: Path, user: int | None = None) -> None:
        self.space, self.user = space, user
        [self.file] = tables.data_files(table)
        self.expected = answers.of_bytes(self.file)

    def native(self) -> Contender:
        def run(_: bool) -> Sample:
            started = time.perf_counter()
            read_file(self.file, self.user)
            return Sample(time.perf_counter() - started, None, self.expected)

        return Contender("native", run, self.expected)

    def ours(self, name: str, daemon: Daemon, first: Callable[[Path], object] | None = None) -> Contender:
        return Contender(name, self._through(daemon, "current/data", first), self.expected)

    def peer(self, name: str, daemon: Daemon, first: Callable[[Path], object] | None = None) -> Contender:
        return Contender(name, self._through(daemon, "data", first), self.expected, is_peer=True)

    def _through(self, daemon: Daemon, directory: str, first: Callable[[Path], object] | None) -> Callable[[bool], Sample]:
        work = reading(f"{directory}/{self.file.name}", self.user)
        return through(self.space, daemon, work, lambda file: answers.of_bytes(file, self.user), first=first)


def _mount_only(_: Path) -> None:
    """Start the clock once the mount answers."""


def local(space: Workspace) -> list[Row]:
    """`dd bs=1M` of a 2 GiB data file, as root. This is throughput, so mounting is not counted; loading the table is."""
    if os.geteuid() != 0:
        note("  skipped: kernel passthrough needs root")
        return []
    table = tables.one_big_file(space, LOCAL_MEBIBYTES)
    readers = Readers(space, table)
    ours, native = compare(space, [table], readers.ours("bergfs", bergfs(space, table), _mount_only), readers.native()).values()
    return [Row("Reading a local file", ours, [native], [speed_at_least(0.95, ours, native)])]


def as_user(space: Workspace) -> list[Row]:
    """The same read, with both daemons run by an ordinary user through fusermount3. rclone uses direct I/O."""
    table = tables.one_big_file(space, LOCAL_MEBIBYTES)
    with ordinary_user() as user:
        readers = Readers(space, table, user)
        results = compare(
            space, [table],
            readers.ours("bergfs", bergfs(space, table, user=user), _mount_only),
            readers.peer("rclone", rclone(table, *RCLONE_LOCAL, user=user), _mount_only),
            readers.native(),
        )
    ours, other = results["bergfs"], results.get("rclone")
    return [Row("Reading a local file, unprivileged", ours, [other, results["native"]], [speed_at_least(3, ours, other)])]


def _s3fs(store: Store, table: Path) -> Daemon:
    options = f"ro,url={store.endpoint},use_path_request_style,region={REGION},compat_dir"
    return Daemon(
        lambda root, cache: [S3FS, f"{tables.BUCKET}:/{table.name}", root, "-f", "-o", f"{options},tmpdir={cache}"],
        env={"AWS_ACCESS_KEY_ID": USER, "AWS_SECRET_ACCESS_KEY": SECRET},
        notifies=False,
    )


def remote(space: Workspace) -> list[Row]:
    """`dd bs=1M` of 512 MiB in MinIO, behind a proxy that adds 30 ms to each request and caps each response at
    80 MB/s. rclone has 16 chunk streams and direct I/O; s3fs has its defaults. The repeat is a second read in the
    same mount, which the kernel serves from its page cache. There is no run at ten times the size: the table and
    MinIO's copy would take 10 GiB, and each mount's cache 5 more."""
    table = tables.one_big_file(space, REMOTE_MEBIBYTES, remote=True)
    readers = Readers(space, table)
    with distant_store(space, table) as store:
        daemon = bergfs(space, tables.address(table), *store.flags)
        results = compare(
            space, [table, store.directory],
            readers.ours("bergfs", daemon),
            readers.peer("s3fs", _s3fs(store, table)),
            readers.peer("rclone", rclone(f":s3:{tables.BUCKET}/{table.name}", *rclone_flags(store.endpoint), *RCLONE_REMOTE)),
            readers.ours("the repeat", daemon, reading(f"current/data/{readers.file.name}")),
            readers.native(),
        )
    ours, repeat, native = results["bergfs"], results["the repeat"], results["native"]
    peers = [results.get("s3fs"), results.get("rclone")]
    return [
        Row("Reading 512 MiB from a distant store", ours, peers, [speed_at_least(1.2, ours, fastest(*peers))]),
        Row("Reading it again", repeat, [native], [speed_at_least(0.8, repeat, native)]),
    ]
