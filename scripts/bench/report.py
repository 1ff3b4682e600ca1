"""The figures as Markdown, with the method, the hardware and the versions."""

import json
import os
import platform
import re
from collections.abc import Callable
from pathlib import Path

from cases import CASES
from measure import MB, Result, Row
from processes import run
from workspace import HERE, TOOLS, Workspace

METHOD = """\
Times are medians, with the range in brackets; memory is the highest peak RSS of any run. The
contenders take turns. Unless its case says otherwise, a mount is a new process with an empty cache
and its time includes mounting. All inputs are in the page cache. The times of iceberg-go and of the
Python peers leave out start-up and imports; their memory includes them. The first output of each
contender is checked against the data that was written."""

PACKAGES = {
    "python": ["pyiceberg", "pyarrow", "polars", "python-duckdb"],
    "rclone": ["rclone"],
    "mounts": ["s3fs-fuse"],
    "services": ["minio-server"],
}


def describe(case: Callable[..., object]) -> str:
    return " ".join((case.__doc__ or "").split())


def render(space: Workspace, results: dict[str, list[Row]], failures: dict[str, str], load: float) -> str:
    rows = [row for case in results.values() for row in case]
    targets = [target for row in rows for target in row.targets if target]
    lines = ["| Work | bergfs | Compared with | Targets |", "|---|---|---|---|", *map(_row, rows), ""]
    lines.append(f"{sum(target.is_met for target in targets)} of {len(targets)} targets are met.")
    if space.scale < 1:
        lines.append(f"**The data is {space.scale:g} of the sizes named here, and the targets are for the full size.**")
    lines += [f"**{name} failed:** {failure.splitlines()[0]}" for name, failure in failures.items()]
    lines += ["", METHOD, ""]
    lines += [f"- `{name}`: {describe(CASES[name])}" for name in results]
    lines += ["", f"Runs: {space.runs}. Machine: {_machine(space)}; the load was {load:.1f} at the start.", ""]
    lines.append(f"Versions: {', '.join(_versions(space))}.")
    return "\n".join(lines)


def _row(row: Row) -> str:
    others = [f"{other.name}: {_figures(other)}" for other in row.others if other]
    targets = [f"{each.goal}: {each.measured}, {'met' if each.is_met else '**missed**'}" for each in row.targets if each]
    return f"| {row.work} | {_figures(row.ours)} | {'<br>'.join(others)} | {'<br>'.join(targets)} |"


def _figures(result: Result) -> str:
    times = [sample.seconds for sample in result.samples]
    spread = f" ({min(times):.3g}–{max(times):.3g})" if len(times) > 1 else ""
    memory = f", {result.peak / MB:,.0f} MB" if result.peak else ""
    return f"{result.seconds:.3g} s{spread}{memory}"


def _machine(space: Workspace) -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    filesystem = run(["df", "--output=fstype", space.root]).split()[-1]
    return (
        f"{os.process_cpu_count()} cores of {model[1] if model else platform.machine()}, "
        f"{memory / 2**30:.0f} GiB, Linux {platform.release()}, {filesystem}"
    )


def _versions(space: Workspace) -> list[str]:
    versions = [run([space.bergfs, "--version"]).strip()]
    versions += map(" ".join, re.findall(r"(iceberg-go) v(\S+)", (HERE / "tools/go.mod").read_text()))
    for environment, names in PACKAGES.items():
        for name in names:
            for record in (TOOLS / environment / "conda-meta").glob(f"{name}-[0-9]*.json"):
                versions.append(f"{name} {json.loads(record.read_text())['version']}")
    return versions
