"""Serving a table with bergfs or rclone, and a client for each protocol."""

import os
import re
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener
from xml.etree import ElementTree

from measure import Sample
from mounts import RCLONE
from processes import Command, Failure, background, peak_memory, run
from workspace import Workspace

PROTOCOLS = {"http": "HTTP", "s3": "S3", "sftp": "SFTP"}
START_SECONDS = 60
SSH_OPTIONS = ["-F", os.devnull, "-o", f"UserKnownHostsFile={os.devnull}", "-o", "StrictHostKeyChecking=no"]


@dataclass(frozen=True)
class Server:
    """A command that lets everybody in. It is given an address and an empty directory."""

    protocol: str
    command: Callable[[str, Path], Command]
    data: str  # the path of the table's data files, which for S3 starts with the bucket


def bergfs_server(space: Workspace, table: Path, protocol: str) -> Server:
    top = {"http": "files/", "s3": "bergfs/", "sftp": ""}[protocol]
    return Server(
        protocol,
        lambda address, home: [space.bergfs, "serve", table, f"--{protocol}={address}", "--public", f"--cache-dir={home}/cache"],
        f"{top}current/data",
    )


def rclone_server(table: Path, protocol: str) -> Server:
    """Left to itself, its S3 server reads every file that it names, for the MD5."""
    flags = {"http": [], "s3": ["--etag-hash="], "sftp": ["--no-auth"]}[protocol]
    common = ["--read-only", f"--config={os.devnull}", *flags]
    return Server(
        protocol,
        lambda address, home: [RCLONE, "serve", protocol, table.parent, f"--addr={address}", f"--cache-dir={home}/cache", *common],
        f"{table.name}/data",
    )


@dataclass(frozen=True)
class Client:
    server: Server
    port: int
    home: Path

    def url(self, path: str) -> str:
        return f"http://127.0.0.1:{self.port}/{path}"

    def download(self, name: str, output: Path) -> None:
        path = f"{self.server.data}/{name}"
        if self.server.protocol == "sftp":
            self._sftp(f"get /{path} {output}")
        else:
            run(["curl", "--fail", "--silent", "--show-error", "--location", "--output", output, self.url(path)])

    def names(self) -> set[str]:
        """List the data files, with their sizes where the protocol has them."""
        if self.server.protocol == "sftp":
            listing = self._sftp(f"ls -l /{self.server.data}")
        elif self.server.protocol == "s3":
            listing = "\n".join(self._keys())
        else:
            listing = run(["curl", "--fail", "--silent", "--show-error", "--location", self.url(f"{self.server.data}/")])
        return set(re.findall(r"(?<![\w-])[\w-]+\.parquet", listing))

    def _keys(self) -> Iterator[str]:
        bucket, _, prefix = self.server.data.partition("/")
        query = {"list-type": "2", "prefix": f"{prefix}/", "delimiter": "/"}
        while True:
            with build_opener(ProxyHandler({})).open(self.url(f"{bucket}?{urlencode(query)}")) as answer:
                page = ElementTree.parse(answer)
            yield from (key.text or "" for key in page.iterfind("{*}Contents/{*}Key"))
            token = page.findtext("{*}NextContinuationToken")
            if not token:
                return
            query["continuation-token"] = token

    def _sftp(self, line: str) -> str:
        batch = self.home / "batch"
        batch.write_text(f"@{line}\n")
        return run(["sftp", *SSH_OPTIONS, "-P", str(self.port), "-b", batch, "reader@127.0.0.1"])


@contextmanager
def _listening(space: Workspace, server: Server) -> Iterator[tuple[Client, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with (
        tempfile.TemporaryDirectory(dir=space.scratch) as home,
        tempfile.TemporaryFile(dir=space.scratch) as log,
        background(server.command(f"127.0.0.1:{port}", Path(home)), log, env={"HOME": home}) as process,
    ):
        deadline = time.monotonic() + START_SECONDS
        while not _accepts(port):
            if process.poll() is not None or time.monotonic() > deadline:
                log.seek(0)
                raise Failure(f"the server did not start: {log.read()[-2000:].decode(errors='replace')}")
            time.sleep(0.01)
        yield Client(server, port, Path(home)), process.pid


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def served(
    space: Workspace, server: Server, work: Callable[[Client], object], answer: Callable[[Client], str]
) -> Callable[[bool], Sample]:
    """Time work on a new server, once it listens. The answer comes from doing the work again."""

    def measure(wants_answer: bool) -> Sample:
        with _listening(space, server) as (client, pid):
            started = time.perf_counter()
            work(client)
            seconds = time.perf_counter() - started
            peak = peak_memory(Path(f"/proc/{pid}/status").read_text())
            return Sample(seconds, peak, answer(client) if wants_answer else None)

    return measure
