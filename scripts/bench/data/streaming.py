"""Tables as streaming writers leave them: many commits, and equality deletes."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from data.writer import TableWriter
from workspace import Workspace

SCHEMA = Schema(NestedField(1, "id", LongType(), required=True), NestedField(2, "version", LongType()))
KEYS_PER_COMMIT = 100
ROWS_PER_FILE = 1000
FIRST_NEW_KEY = 10**12


def _rows(ids: np.ndarray, version: int) -> pa.Table:
    return pa.table({"id": ids, "version": np.full(len(ids), version)})


def _upsert(table: TableWriter, ids: np.ndarray) -> None:
    """Commit rows whose version is the number of the commits before them."""
    rows = _rows(ids, len(table.snapshots))
    table.commit([table.write(rows), table.delete_equal(rows.select(["id"]))])


def _table(space: Workspace, name: str, fill: Callable[[TableWriter], None]) -> Path:
    def make(directory: Path) -> None:
        writer = TableWriter(directory, SCHEMA)
        fill(writer)
        writer.finish()

    return space.kept(name, make)


def long_history(space: Workspace, commits: int) -> Path:
    """One row, then so many commits that change nothing, with summaries of the size that Flink writes."""

    def fill(table: TableWriter) -> None:
        table.commit([table.write(_rows(np.arange(1), 0))])
        for _ in range(commits):
            table.record(table.new_snapshot_id(), {"operation": "append"} | {f"counter-{i}": "1234567890" * 2 for i in range(16)})
            table.snapshots[-1]["manifest-list"] = table.snapshots[0]["manifest-list"]

    return _table(space, f"polled-{commits}", fill)


def random_upserts(space: Workspace, commits: int) -> Path:
    def fill(table: TableWriter) -> None:
        random = np.random.default_rng(0)
        for _ in range(commits):
            _upsert(table, random.choice(2 * commits * KEYS_PER_COMMIT, KEYS_PER_COMMIT, replace=False))

    return _table(space, f"upserts-{commits}", fill)


def new_keys_beside_a_large_file(space: Workspace, commits: int) -> Path:
    def fill(table: TableWriter) -> None:
        ids = np.arange(space.scaled(6_000_000))
        table.commit([table.write(pa.table({"id": ids, "version": ids}), compression="none")])
        for commit in range(commits):
            _upsert(table, np.array([FIRST_NEW_KEY + commit]))

    return _table(space, f"one-key-upserts-{commits}", fill)


def one_upsert(space: Workspace, files: int) -> Path:
    """Files of consecutive keys, and then an upsert of some keys of the first."""

    def fill(table: TableWriter) -> None:
        table.commit([table.write(_rows(np.arange(KEYS_PER_COMMIT) + file * KEYS_PER_COMMIT, 0)) for file in range(files)])
        _upsert(table, np.arange(10))

    return _table(space, f"one-upsert-{files}", fill)


def many_deleted_keys(space: Workspace, keys: int) -> Path:
    """Files of random keys, and then ten delete files that hold every even key."""

    def fill(table: TableWriter) -> None:
        files = space.scaled(100)
        ids = np.random.default_rng(0).choice(2 * keys, files * ROWS_PER_FILE, replace=False)
        table.commit([table.write(_rows(part, 0)) for part in np.split(ids, files)])
        table.commit([table.delete_equal(pa.table({"id": 2 * np.arange(first, keys, 10)})) for first in range(10)])

    return _table(space, f"deleted-keys-{keys}", fill)
