"""Tables whose text is costly to size."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField, StringType

from data import tables
from data.orders import orders
from data.writer import TableWriter
from workspace import Workspace

SPARSE_NAMES = [f"attribute_{i:04}" for i in range(200)]
SPARSE_FILLED = 100  # rows of each file that have values


def some_orders(space: Workspace, files: int) -> Path:
    """The first so many files of the orders."""

    def fill(table: TableWriter) -> None:
        table.commit([table.link(path) for path in tables.data_files(tables.plain_orders(space))[:files]])

    return tables.table_of(space, f"orders-first-{files}", fill)


def sparse_rows(space: Workspace) -> int:
    return space.scaled(100_000, least=2 * SPARSE_FILLED)


def sparse(space: Workspace, files: int) -> Path:
    """Files of an id from 0 and 200 text columns, which hold "x" in their first rows and null in the rest."""
    count = sparse_rows(space)

    def fill(table: TableWriter) -> None:
        mostly_null = pa.array(["x"] * SPARSE_FILLED + [None] * (count - SPARSE_FILLED))
        rows = pa.table({"id": np.arange(count)} | dict.fromkeys(SPARSE_NAMES, mostly_null))
        table.commit([table.write(rows) for _ in range(files)])

    fields = [NestedField(i, name, StringType()) for i, name in enumerate(SPARSE_NAMES, start=2)]
    return tables.table_of(space, f"sparse-{files}", fill, Schema(NestedField(1, "id", LongType()), *fields))


def distant_files(space: Workspace, files: int) -> Path:
    """So many files of 100 orders, for the object store."""

    def fill(table: TableWriter) -> None:
        table.commit([table.write(orders(i * 100, 100)) for i in range(space.scaled(files, least=2))])

    return tables.table_of(space, f"distant-{files}", fill, remote=True)


def crowded_directory(space: Workspace, files: int) -> Path:
    """So many data files of one order, which are all stored in one directory."""

    def fill(table: TableWriter) -> None:
        one_order = orders(0, 1)
        table.commit([table.write(one_order) for _ in range(files)])

    return tables.table_of(space, f"crowded-{files}", fill)
