"""The kinds of work and of contender that several cases share."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from measure import Contender, Sample
from processes import ENVIRONMENT, Command, Failure, peak_memory, run
from workspace import HERE, Workspace

PYTHON_PEER = [sys.executable, str(HERE / "peer.py")]
ABOUT_THE_SAME = 1.5  # the most that a time which should be flat may grow
LINEAR = 15  # the most that ten times the input may multiply a time by


def read_file(file: Path, user: int | None = None) -> Path:
    run(["dd", f"if={file}", "of=/dev/null", "bs=1M"], user=user)
    return file


def reading(path: str, user: int | None = None) -> Callable[[Path], Path]:
    """The work of reading a file below a mount from start to end."""
    return lambda root: read_file(root / path, user)


def peer(space: Workspace, name: str, command: Command, answer: Callable[[Path], str], expected: str) -> Contender:
    """A program that writes to the file named last, and prints its own time and /proc status."""

    def run_peer(wants_answer: bool) -> Sample:
        output = space.scratch / "peer-output"
        try:
            seconds, status = run([*command, output]).split("\n", 1)
            return Sample(float(seconds), peak_memory(status), answer(output) if wants_answer else None)
        finally:
            output.unlink(missing_ok=True)

    return Contender(name, run_peer, expected, is_peer=True)


def command(space: Workspace, name: str, arguments: Command, answer: Callable[[Path], str], expected: str) -> Contender:
    """A bergfs command with an empty cache, whose output goes to a file. Its time includes starting."""

    def run_command(wants_answer: bool) -> Sample:
        with (
            tempfile.TemporaryDirectory(dir=space.scratch) as home,
            open(f"{home}/output", "wb") as output,
            open(f"{home}/log", "wb") as log,
        ):
            started = time.perf_counter()
            line = [space.bergfs, *arguments, f"--cache-dir={home}/cache"]
            process = subprocess.Popen(line, stdout=output, stderr=log, env=ENVIRONMENT)
            peak = _await_peak(process)
            seconds = time.perf_counter() - started
            if process.returncode:
                raise Failure(f"{name} ended with {process.returncode}: {Path(log.name).read_text()[-2000:]}")
            return Sample(seconds, peak, answer(Path(output.name)) if wants_answer else None)

    return Contender(name, run_command, expected)


def _await_peak(process: subprocess.Popen[bytes]) -> int | None:
    """A process's status has no peak once it has ended, so it is read until then."""
    peak = None
    while process.poll() is None:
        with suppress(Failure, OSError):
            peak = peak_memory(Path(f"/proc/{process.pid}/status").read_text())
        time.sleep(0.005)
    return peak
