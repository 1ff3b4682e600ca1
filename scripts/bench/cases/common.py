"""The kinds of work and of contender that several cases share."""

import sys
from collections.abc import Callable
from pathlib import Path

from measure import Contender, Sample
from processes import Command, peak_memory, run
from workspace import HERE, Workspace

PYTHON_PEER = [sys.executable, str(HERE / "peer.py")]
ABOUT_THE_SAME = 1.5  # the most that a time which should be flat may grow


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
