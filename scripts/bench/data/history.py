"""Tables for questions about the past, and for counting without reading."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from data import tables
from data.orders import SCHEMA, orders
from data.writer import TableWriter
from workspace import Workspace

BASE_FILES = 10
ROWS_PER_COMMIT = 100


def repriced_in_steps(space: Workspace, commits: int) -> Path:
    """A million orders, and then commits that each reprice the next 100 of one file, with position deletes."""
    rows_each = max(space.scaled(1_000_000 // BASE_FILES), commits * ROWS_PER_COMMIT // BASE_FILES + ROWS_PER_COMMIT)

    def make(directory: Path) -> None:
        table = TableWriter(directory, SCHEMA)
        files = [table.write(orders(i * rows_each, rows_each)) for i in range(BASE_FILES)]
        repriced = [orders(i * rows_each, rows_each, surcharge_cents=1) for i in range(BASE_FILES)]
        table.commit(files)
        for commit in range(commits):
            turn, file = divmod(commit, BASE_FILES)
            first = turn * ROWS_PER_COMMIT
            positions = pa.array(np.arange(first, first + ROWS_PER_COMMIT))
            table.commit([table.write(repriced[file].slice(first, ROWS_PER_COMMIT)), table.delete_positions(files[file], positions)])
        table.finish()

    return space.kept(f"repriced-in-steps-{commits}", make)


def staged_orders(space: Workspace, files: int) -> Path:
    """The first files of the orders as another table, with every hundredth row repriced."""
    count = tables.rows_per_file(space)

    def make(directory: Path) -> None:
        table = TableWriter(directory, SCHEMA)
        positions = np.arange(count)
        chosen = np.where(positions % 100 == 0, positions + count, positions)
        both = (pa.concat_tables([orders(i * count, count), orders(i * count, count, surcharge_cents=1)]) for i in range(files))
        table.commit([table.write(rows.take(chosen)) for rows in both])
        table.finish()

    return space.kept(f"orders-staged-{files}", make)


def only_first_file_stored(space: Workspace, files: int) -> Path:
    """So many files of orders, of which all but the first are gone, so that reading another one fails."""

    def make(directory: Path) -> None:
        table = TableWriter(directory, SCHEMA)
        first = tables.data_files(tables.plain_orders(space))[0]
        table.commit([table.link(first) for _ in range(files)])
        table.finish()
        for file in tables.data_files(directory)[1:]:
            file.unlink()

    return space.kept(f"orders-hollow-{files}", make)
