"""Snapshots whose lists of files outgrow memory."""

import os
import zlib
from collections.abc import Iterable
from pathlib import Path

import answers
from data import entries
from measure import Contender, Row, Target, compare, memory_at_most
from mounts import bergfs, through
from processes import run
from workspace import Workspace

MEMORY = 128 << 20
NAMED_PARTITIONS = 100


def _of_stems(stems: Iterable[str]) -> str:
    """Sum up names in any order, without holding millions."""
    count = total = 0
    for stem in stems:
        count += 1
        total += zlib.crc32(stem.encode())
    return f"{count} names, {total}"


def _listing_all(space: Workspace, files: int) -> Contender:
    def work(root: Path) -> Path:
        run(["ls", "-U", root / "current/data"], output=space.scratch / "data")
        run(["ls", "-U", root / "rows/current/parquet"], output=space.scratch / "parts")
        run(["ls", "-U", f"{root}/rows/current/"])
        return space.scratch

    def answer(listed: Path) -> str:
        with (listed / "data").open() as data, (listed / "parts").open() as parts:
            stems = _of_stems(name.rpartition(".")[0] for name in data)
            return f"{stems}; {_of_stems(name.rpartition('-')[0] for name in parts)}"

    expected = _of_stems(map(entries.file_stem, range(files)))
    daemon = bergfs(space, entries.flat(space, files), "--memory", f"{MEMORY >> 20}M")
    return Contender(f"{files:,} files", through(space, daemon, work, answer), f"{expected}; {expected}")


def entry_list(space: Workspace) -> list[Row]:
    """`ls` of data/, of rows/current/parquet/ and of rows/current/ under `--memory 128M`, for the usual
    500,000 files in one directory and for ten times that."""
    sizes = [times * space.scaled(500_000) for times in (1, 10)]
    results = compare(space, [entries.flat(space, files) for files in sizes], *(_listing_all(space, files) for files in sizes))
    return [Row(f"Listing {each.name} in 128M", each, [], [memory_at_most(MEMORY + MEMORY // 5, each)]) for each in results.values()]


def _naming(space: Workspace, files: int) -> Contender:
    numbers = [files * (i + 1) // (NAMED_PARTITIONS + 1) for i in range(NAMED_PARTITIONS)]

    def enter(root: Path, number: int) -> list[str]:
        return os.listdir(root / f"current/data/p={number}")

    def work(root: Path) -> list[str]:
        return [name for number in numbers for name in enter(root, number)]

    daemon = bergfs(space, entries.partitioned(space, files))
    measured = through(space, daemon, work, answers.of_names, first=lambda root: enter(root, files // 2 + 1))
    return Contender(f"{files:,}", measured, answers.of_names(f"{entries.file_stem(number)}.parquet" for number in numbers))


def partition_by_name(space: Workspace) -> list[Row]:
    """Listing 100 partitions by name after one other, among the usual 100,000 and among ten times that.
    Every manifest can hold each of them."""
    sizes = [times * space.scaled(100_000, least=1000) for times in (1, 10)]
    results = compare(space, [entries.partitioned(space, files) for files in sizes], *(_naming(space, files) for files in sizes))
    rows = []
    for each in results.values():
        milliseconds = 1000 * each.seconds / NAMED_PARTITIONS
        target = Target("each ≤ 1 ms", f"{milliseconds:.2f} ms", milliseconds <= 1)
        rows.append(Row(f"{NAMED_PARTITIONS} partitions by name among {each.name}", each, [], [target]))
    return rows
