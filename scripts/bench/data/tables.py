"""Each function returns the directory of one table, and makes it on first use."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyiceberg.manifest import DataFile
from pyiceberg.schema import Schema
from pyiceberg.types import BinaryType, NestedField

from data.orders import SCHEMA, orders
from data.writer import TableWriter
from processes import run
from workspace import Workspace

BUCKET = "warehouse"
ORDER_FILES = 16
FILES_PER_COMMIT = 100


def metadata_file(table: Path | str) -> str:
    return f"{table}/metadata/v1.metadata.json"


def snapshots(table: Path) -> list[dict[str, int]]:
    return json.loads(Path(metadata_file(table)).read_text())["snapshots"]


def data_files(table: Path) -> list[Path]:
    """List them in the order of their writing."""
    return sorted(table.glob("data/*-data.parquet"))


def delete_files(table: Path) -> list[Path]:
    return sorted(table.glob("data/*-deletes.parquet"))


def address(table: Path) -> str:
    """Say where a table made for the object store goes."""
    return f"s3://{BUCKET}/{table.name}"


def table_of(
    space: Workspace, name: str, fill: Callable[[TableWriter], None], schema: Schema = SCHEMA, remote: bool = False
) -> Path:
    def make(directory: Path) -> None:
        writer = TableWriter(directory, schema, address(directory) if remote else None)
        fill(writer)
        writer.finish()

    return space.kept(name + "-s3" * remote, make)


def listing(space: Workspace, times: int = 1, *, flat: bool = False, remote: bool = False) -> Path:
    """So many times 200 manifests of 1,000 files. The files do not exist; files.txt names them."""

    def make(directory: Path) -> None:
        location = address(directory) if remote else directory
        manifests = times * space.scaled(200, least=2)
        flags = [f"-dir={directory}", f"-location={location}", f"-manifests={manifests}", f"-flat={flat}"]
        run([space.tool("listing"), *flags], output=directory / "files.txt")
        (directory / "metadata/version-hint.text").write_text("1")

    return space.kept(f"listing-x{times}" + "-flat" * flat + "-s3" * remote, make)


def warehouse(space: Workspace, count: int) -> Path:
    """One namespace, db, of empty tables."""

    def make(directory: Path) -> None:
        for number in range(count):
            TableWriter(directory / "db" / f"table_{number:05}", SCHEMA).finish()

    return space.kept(f"warehouse-{count}", make)


def long_history(space: Workspace) -> Path:
    """10,000 snapshots, summed up as Spark does it. Their manifest lists do not exist."""

    def fill(table: TableWriter) -> None:
        for commit in range(1, space.scaled(10_000, least=2) + 1):
            summary = {
                "operation": "append", "spark.app.id": "application_1772442000000_0042",
                "added-data-files": 4, "added-records": table.random.randrange(10**5), "changed-partition-count": 1,
                "added-files-size": table.random.randrange(10**7), "total-records": commit * 50_000,
                "total-files-size": commit * 5_000_000, "total-data-files": commit * 4, "total-delete-files": 0,
                "total-position-deletes": 0, "total-equality-deletes": 0, "engine-name": "spark", "engine-version": "4.1.2",
            }
            table.record(table.new_snapshot_id(), {key: str(value) for key, value in summary.items()})

    return table_of(space, "long-history", fill)


def one_big_file(space: Workspace, mebibytes: int, *, remote: bool = False) -> Path:
    """One data file of random bytes."""

    def fill(table: TableWriter) -> None:
        random = np.random.default_rng(mebibytes)
        chunks = [pa.array([random.bytes(1024) for _ in range(1024)]) for _ in range(space.scaled(mebibytes))]
        table.commit([table.write(pa.table({"payload": pa.chunked_array(chunks)}), compression="none")])

    schema = Schema(NestedField(1, "payload", BinaryType()))
    return table_of(space, f"big-file-{mebibytes}", fill, schema, remote)


def rows_per_file(space: Workspace) -> int:
    return space.scaled(8_000_000 // ORDER_FILES, least=100)


def plain_orders(space: Workspace) -> Path:
    """8 million rows."""
    count = rows_per_file(space)
    return table_of(space, "orders", lambda table: table.commit([table.write(orders(i * count, count)) for i in range(ORDER_FILES)]))


def _start_from_orders(space: Workspace, table: TableWriter, count: int = ORDER_FILES) -> list[DataFile]:
    files = [table.link(path) for path in data_files(plain_orders(space))[:count]]
    table.commit(files)
    return files


def deleted_ids(space: Workspace) -> np.ndarray:
    """A random tenth of the orders, unsorted."""
    total = ORDER_FILES * rows_per_file(space)
    return np.random.default_rng(0).choice(total, total // 10, replace=False)


def position_deletes(space: Workspace) -> Path:
    """The orders, with one delete file for each data file."""

    def fill(table: TableWriter) -> None:
        owners, positions = np.divmod(np.sort(deleted_ids(space)), rows_per_file(space))
        files = enumerate(_start_from_orders(space, table))
        table.commit([table.delete_positions(file, pa.array(positions[owners == i])) for i, file in files])

    return table_of(space, "orders-position-deletes", fill)


def equality_deletes(space: Workspace) -> Path:
    """The orders, and four commits of deletes. Each spans all data files, so bounds prune none."""

    def fill(table: TableWriter) -> None:
        _start_from_orders(space, table)
        for ids in np.array_split(deleted_ids(space), 4):
            table.commit([table.delete_equal(pa.table({"order_id": ids}))])

    return table_of(space, "orders-equality-deletes", fill)


def appended_orders(space: Workspace) -> Path:
    """The orders, then a commit of 1% more."""

    def fill(table: TableWriter) -> None:
        total = sum(file.record_count for file in _start_from_orders(space, table))
        table.commit([table.write(orders(total, total // 100))])

    return table_of(space, "orders-appended", fill)


def repriced_orders(space: Workspace) -> Path:
    """5 million orders, then a commit that changes each: 10 million rows of changes."""

    def fill(table: TableWriter) -> None:
        count, files = rows_per_file(space), _start_from_orders(space, table, 10)
        table.commit([table.write(orders(i * count, count, surcharge_cents=1)) for i in range(len(files))], replacing_all=True)

    return table_of(space, "orders-repriced", fill)


def _append_small_files(table: TableWriter, files: int, rows_each: int) -> list[DataFile]:
    rows = orders(0, files * rows_each)
    written = [table.write(rows.slice(i * rows_each, rows_each)) for i in range(files)]
    for first in range(0, files, FILES_PER_COMMIT):
        table.commit(written[first : first + FILES_PER_COMMIT])
    return written


def small_files(space: Workspace) -> Path:
    """1,000 files of 1,000 rows, for the object store."""

    def fill(table: TableWriter) -> None:
        _append_small_files(table, space.scaled(1000), 1000)

    return table_of(space, "small-files", fill, remote=True)


def two_small_commits(space: Workspace, files: int) -> Path:
    """So many files of 100 rows; then 1,000 rows are added; then orders 0 to 9 are deleted."""

    def fill(table: TableWriter) -> None:
        oldest = _append_small_files(table, files, 100)[0]
        table.commit([table.write(orders(100_000_000, 1000))])
        table.commit([table.delete_positions(oldest, pa.array(range(10)))])

    return table_of(space, f"commits-{files}", fill)
