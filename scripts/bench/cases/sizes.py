"""Asking for sizes without reading."""

import json
import os
from pathlib import Path

import answers
from cases.common import ABOUT_THE_SAME
from data import sizes, tables
from measure import Contender, Row, compare, time_at_most
from mounts import bergfs, through
from processes import run
from store import distant_store
from workspace import Workspace

ROWS = "rows/current"


def _stat(root: Path) -> Path:
    (root / ROWS / "all.csv").stat()
    return root


def _open(root: Path) -> Path:
    os.close(os.open(root / ROWS / "all.csv", os.O_RDONLY))
    return root


def _long_listing(directory: str, root: Path) -> Path:
    run(["ls", "-l", f"{root / directory}/"])
    return root


def _rendered(root: Path) -> str:
    return f"{json.loads((root / '.bergfs/status.json').read_text())['counters']['rendered-bytes']} bytes rendered, "


def _rows(root: Path) -> str:
    """The mount serves just as many bytes as it has promised, so the rows show whether the size is right."""
    return answers.of_csv(root / ROWS / "all.csv")


def _counted_rows(root: Path) -> str:
    return _rendered(root) + _rows(root)


def _expected_rows(table: Path) -> str:
    return answers.of_rows(answers.parquet(tables.data_files(table)))


def stat(space: Workspace) -> list[Row]:
    """`stat` of all.csv, which counts, against opening it, which renders it into the cache: on the 8 million
    orders, and on the first million of them."""
    rows = []
    for files, size in ((2, "1 million"), (tables.ORDER_FILES, "8 million")):
        table = sizes.some_orders(space, files)
        daemon = bergfs(space, table)
        expected = _expected_rows(table)
        counted, rendered = compare(
            space, [table],
            Contender("stat", through(space, daemon, _stat, _counted_rows), f"0 bytes rendered, {expected}"),
            Contender("a full render", through(space, daemon, _open, _rows), expected),
        ).values()
        rows.append(Row(f"`stat` of all.csv of {size} rows", counted, [rendered], [time_at_most(0.4, counted, rendered)]))
    return rows


def _sparse_sizes(root: Path) -> str:
    return _rendered(root) + str([(root / ROWS / name).stat().st_size for name in ("all.csv", "all.jsonl")])


def _expected_sparse_sizes(space: Workspace, files: int) -> str:
    count = sizes.sparse_rows(space)
    names = sizes.SPARSE_NAMES
    digits = sum(len(str(i)) for i in range(count))
    values = sizes.SPARSE_FILLED * len(names)
    null_line = json.dumps({"id": 0} | dict.fromkeys(names), separators=(",", ":")) + "\n"
    csv = len(",".join(["id", *names]) + "\n") + files * (digits + count * (len(names) + 1) + values)
    jsonl = files * (digits + count * (len(null_line) - len("0")) - values * (len("null") - len('"x"')))
    return f"0 bytes rendered, {[csv, jsonl]}"


def sparse(space: Workspace) -> list[Row]:
    """`ls -l` of the rows of a table of 200 columns that are nearly all null: one file of 100,000 rows, which is
    440 MB as JSON Lines, and ten such files. The check holds that nothing is rendered."""

    def work(root: Path) -> Path:
        # A small table's workbook is listed too, and has to be rendered.
        run(["ls", "-l", root / ROWS / "all.csv", root / ROWS / "all.jsonl"])
        return root

    def contender(name: str, files: int) -> Contender:
        daemon = bergfs(space, sizes.sparse(space, files))
        return Contender(name, through(space, daemon, work, _sparse_sizes), _expected_sparse_sizes(space, files))

    inputs = [sizes.sparse(space, files) for files in (1, 10)]
    usual, large = compare(space, inputs, contender("one file", 1), contender("ten files", 10)).values()
    return [
        Row("`ls -l` of a sparse table", usual, [], []),
        Row("`ls -l` of a sparse table ten times as long", large, [usual], [time_at_most(12, large, usual)]),
    ]


def _parts_add_up(root: Path) -> str:
    parts = list((root / ROWS / "csv").iterdir())
    with parts[0].open("rb") as first:
        header = len(first.readline())
    missing = (root / ROWS / "all.csv").stat().st_size - header - sum(part.stat().st_size - header for part in parts)
    return f"{missing} bytes missing, {_rows(root)}"


def distant_parts(space: Workspace) -> list[Row]:
    """`ls -l csv/` against `stat` of all.csv, over 300 and 3,000 files of 100 rows in MinIO behind the proxy."""
    rows = []
    for files in (300, 3000):
        table = sizes.distant_files(space, files)
        expected = _expected_rows(table)
        with distant_store(space, table) as store:
            daemon = bergfs(space, tables.address(table), *store.flags)
            listing = through(space, daemon, lambda root: _long_listing(f"{ROWS}/csv", root), _parts_add_up)
            parts, whole = compare(
                space, [store.directory],
                Contender("bergfs", listing, f"0 bytes missing, {expected}"),
                Contender("all.csv", through(space, daemon, _stat, _rows), expected),
            ).values()
        rows.append(Row(f"`ls -l csv/` on {files:,} distant files", parts, [whole], [time_at_most(ABOUT_THE_SAME, parts, whole)]))
    return rows
