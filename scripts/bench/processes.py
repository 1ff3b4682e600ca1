"""Child processes: a clean environment, a bound on every wait, and an end by pid."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

Command = Sequence[str | Path]

WORK_SECONDS = 1200  # far more than any command needs, even on a busy machine
STOP_SECONDS = 20

# No child sees the caller's credentials, proxies or tuning, or asks a metadata service.
ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "HOME": "/nonexistent",
    "LC_ALL": "C.UTF-8",
    "AWS_EC2_METADATA_DISABLED": "true",
}


class Failure(Exception):
    """A case could not be measured, or its outputs disagree."""


def note(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def run(command: Command, *, output: Path | None = None, env: Mapping[str, str] = {}, user: int | None = None) -> str:
    """Run a command to its end. Return what it prints, unless that goes to output."""
    with open(output or os.devnull, "wb") as file:
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, stdout=file if output else subprocess.PIPE, stderr=subprocess.PIPE,
                env={**ENVIRONMENT, **env}, user=user, group=user, text=True, timeout=WORK_SECONDS,
            )
        except subprocess.TimeoutExpired as timeout:
            raise Failure(str(timeout)) from None
    if done.returncode:
        raise Failure(f"{shlex.join(map(str, command))} ended with {done.returncode}: {done.stderr[-2000:].strip()}")
    return done.stdout or ""


@contextmanager
def background(
    command: Command, log: IO[bytes], *, env: Mapping[str, str] = {}, user: int | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    process = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={**ENVIRONMENT, **env}, user=user, group=user
    )
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def peak_memory(status: str) -> int:
    """Read the peak RSS from /proc/PID/status. That of wait4 would include the parent's."""
    found = re.search(r"^VmHWM:\s*(\d+) kB", status, re.MULTILINE)
    if not found:
        raise Failure("the process has ended, so its peak memory is unknown")
    return int(found[1]) * 1024
