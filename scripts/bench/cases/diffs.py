"""Reading changes.csv."""

from pathlib import Path

import answers
from cases.common import ABOUT_THE_SAME, reading
from data import tables
from measure import Contender, Row, compare, memory_at_most, time_at_most
from mounts import bergfs, through
from workspace import Workspace


def _changes(space: Workspace, name: str, table: Path, revision: str, expected: str, *flags: str) -> Contender:
    work = reading(f"diff/{revision}/changes.csv")
    return Contender(name, through(space, bergfs(space, table, *flags), work, answers.of_changes), answers.of_rows(f"({expected})"))


def _labelled(change_type: str, files: list[Path]) -> str:
    return f"SELECT '{change_type}', * FROM {answers.parquet(files)}"


def one_commit(space: Workspace) -> list[Row]:
    """changes.csv of a commit that adds 1,000 rows, and of one that deletes 10 by position, on tables of 100 and
    of 10,000 data files, 100 to a manifest."""
    sources = {
        "100 files": tables.two_small_commits(space, space.scaled(100)),
        "10,000 files": tables.two_small_commits(space, space.scaled(10_000)),
    }

    def append(name: str, table: Path) -> Contender:
        return _changes(space, name, table, "current~1", _labelled("INSERT", tables.data_files(table)[-1:]))

    def delete(name: str, table: Path) -> Contender:
        return _changes(space, name, table, "current", _labelled("DELETE", tables.data_files(table)[:1]) + " WHERE order_id < 10")

    rows = []
    for commit, contender in {"an append": append, "a delete": delete}.items():
        small, big = compare(space, sources.values(), *(contender(*each) for each in sources.items())).values()
        rows.append(Row(f"The diff of {commit} on 10,000 files", big, [small], [time_at_most(ABOUT_THE_SAME, big, small)]))
    return rows


def large(space: Workspace) -> list[Row]:
    """changes.csv of a commit that changes the amount of all of 5 million orders, under `--memory 512M`."""
    table = tables.repriced_orders(space)
    files = tables.data_files(table)
    half = len(files) // 2
    expected = f"{_labelled('DELETE', files[:half])} UNION ALL {_labelled('INSERT', files[half:])}"
    [ours] = compare(space, [table], _changes(space, "bergfs", table, "current", expected, "--memory=512M")).values()
    return [Row("A diff of 10 million changed rows", ours, [], [memory_at_most(512 << 20, ours)])]
