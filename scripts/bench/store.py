"""MinIO behind the proxy that makes it a distant store."""

import os
import re
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from data.tables import BUCKET
from mounts import RCLONE
from processes import Command, Failure, background, run
from workspace import REPOSITORY, TOOLS, Workspace

START_SECONDS = 60
# The dummy credentials of scripts/servers/start.
USER, SECRET, REGION = "bergfs", "bergfs-secret", "us-east-1"


@dataclass(frozen=True)
class Store:
    endpoint: str
    directory: Path

    @property
    def properties(self) -> dict[str, str]:
        return {"s3.endpoint": self.endpoint, "s3.access-key-id": USER, "s3.secret-access-key": SECRET, "s3.region": REGION}

    @property
    def flags(self) -> list[str]:
        return [f"--property={key}={value}" for key, value in self.properties.items()]


@contextmanager
def distant_store(space: Workspace, table: Path) -> Iterator[Store]:
    """Serve one table."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def minio(directory: Path) -> Command:
        return [REPOSITORY / "scripts/servers/start", "minio", directory, str(port)]

    def fill(directory: Path) -> None:
        with _serving(minio(directory)) as endpoint:
            _upload(table, endpoint)

    directory = space.kept(f"{table.name}-minio", fill)
    with _serving(minio(directory)), _serving([space.tool("proxy"), f"-upstream={port}"]) as endpoint:
        yield Store(endpoint, directory)


@contextmanager
def _serving(command: Command) -> Iterator[str]:
    """Start a server, and yield the URL that it prints once it answers."""
    with tempfile.NamedTemporaryFile() as log, background(command, log, env={"BERGFS_TOOLS": str(TOOLS)}) as process:
        deadline = time.monotonic() + START_SECONDS
        while not (ready := re.search(r"^ready: (\S+)\n", output := Path(log.name).read_text(), re.MULTILINE)):
            if process.poll() is not None or time.monotonic() > deadline:
                raise Failure(f"{command[0]} did not start: {output[-2000:]}")
            time.sleep(0.05)
        yield ready[1]


def _upload(table: Path, endpoint: str) -> None:
    target = f":s3:{BUCKET}/{table.name}"
    run([RCLONE, "copy", "--config", os.devnull, "--exclude=files.txt", *rclone_flags(endpoint), table, target])


def rclone_flags(endpoint: str) -> list[str]:
    return [
        "--s3-provider=Minio", f"--s3-endpoint={endpoint}", f"--s3-region={REGION}",
        f"--s3-access-key-id={USER}", f"--s3-secret-access-key={SECRET}", "--s3-no-check-bucket",
    ]
