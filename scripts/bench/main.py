"""Measure bergfs beside its peers, check that they agree, and print the figures as Markdown.

The exit status is 1 if a case fails or outputs disagree. A missed target is only reported.
"""

import argparse
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import report
from cases import CASES
from measure import Row
from processes import Failure, note
from workspace import HERE, REPOSITORY, Workspace


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench/run", description=__doc__)
    add = parser.add_argument
    add("cases", metavar="CASE", nargs="*", help="the cases to run (default: all)")
    add("--list", action="store_true", help="describe the cases and run none")
    add("--runs", type=int, default=3, metavar="N", help="how often to measure each figure (default: %(default)s)")
    add("--scale", type=float, default=1.0, metavar="FRACTION", help="shrink the data, for a quick trial")
    add("--only-bergfs", action="store_true", help="run no peer")
    add("--bergfs", type=Path, metavar="PATH", help="measure this binary instead of building one")
    add("--data", type=Path, default=Path("/var/tmp/bergfs-bench"), metavar="DIR",
        help="where data is kept between runs; it needs 10 GB (default: %(default)s)")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"there is no case named {unknown[0]}; the cases are {', '.join(CASES)}")
    if arguments.runs < 1 or not 0 < arguments.scale <= 1:
        parser.error("--runs is at least 1, and --scale is above 0 and at most 1")
    if arguments.bergfs and not arguments.bergfs.is_file():
        parser.error(f"{arguments.bergfs} is not a file")
    return arguments


def build(space: Workspace, ready: Path | None) -> None:
    def go_build(module: Path, output: str, packages: str) -> None:
        command = ["go", "build", "-o", output, packages]
        if subprocess.run(command, cwd=module, env=os.environ | {"CGO_ENABLED": "0"}).returncode:
            sys.exit(f"bench: the Go module in {module} does not build")

    note("building")
    go_build(HERE / "tools", f"{space.root}/bin/", "./...")
    if ready:
        shutil.copy(ready, space.bergfs)  # where an ordinary user can run it, and no build replaces it
    else:
        go_build(REPOSITORY, str(space.bergfs), ".")


def run_cases(space: Workspace, names: list[str]) -> int:
    results: dict[str, list[Row]] = {}
    failures: dict[str, str] = {}
    load = os.getloadavg()[0]
    for name in names:
        note(name)
        try:
            results[name] = CASES[name](space)
        except Failure as failure:
            failures[name] = str(failure)
            note(f"{name} failed: {failure}")
    print(report.render(space, results, failures, load))
    return 1 if failures else 0


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        for name, case in CASES.items():
            print(f"{name:16} {report.describe(case)}")
        return 0
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))  # unwinds, and so unmounts
    os.umask(0o022)
    root = arguments.data.resolve()
    root.mkdir(parents=True, exist_ok=True)
    with open(root / "lock", "w") as lock, tempfile.TemporaryDirectory(prefix="run-", dir=root) as scratch:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            note(f"waiting for another run that uses {root}")
            fcntl.flock(lock, fcntl.LOCK_EX)
        os.chmod(scratch, 0o755)
        space = Workspace(root, Path(scratch), arguments.scale, arguments.runs, not arguments.only_bergfs)
        build(space, arguments.bergfs)
        return run_cases(space, arguments.cases or list(CASES))


if __name__ == "__main__":
    sys.exit(main())
