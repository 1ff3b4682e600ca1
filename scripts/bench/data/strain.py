"""Tables that strain memory. Each function returns a directory, and makes it on first use."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyiceberg.schema import Schema
from pyiceberg.types import DoubleType, IcebergType, LongType, NestedField, StringType

from data.writer import TableWriter
from workspace import Workspace

DOCUMENT_BYTES = 200 << 10
DOCUMENT_FILES = 12
BOMB_COLUMNS = 24
BOMB_PAGE_BYTES = 100 << 20
WIDE_COLUMNS = 1000


def _schema(columns: dict[str, IcebergType]) -> Schema:
    return Schema(*(NestedField(i + 1, name, kind) for i, (name, kind) in enumerate(columns.items())))


def _write(directory: Path, kind: IcebergType, columns: dict[str, object], files: int = 1) -> None:
    """Write a table whose columns have one type, and whose files are all the same."""
    writer = TableWriter(directory, _schema(dict.fromkeys(columns, kind)))
    first = writer.write(pa.table(columns))
    writer.commit([first, *(writer.link(Path(first.file_path)) for _ in range(files - 1))])
    writer.finish()


def document_texts(count: int) -> list[str]:
    letters = np.random.default_rng(0).integers(ord("a"), ord("z") + 1, 4096, dtype=np.uint8).tobytes().decode()
    body = letters * (DOCUMENT_BYTES // len(letters))
    return [f"{i}{body}" for i in range(count)]


def documents(space: Workspace, count: int) -> Path:
    """Files of so many documents. pyarrow puts up to 1,024 of them in one page."""
    return space.kept(
        f"documents-{count}", lambda directory: _write(directory, StringType(), {"doc": document_texts(count)}, DOCUMENT_FILES)
    )


def bombs(space: Workspace, files: int) -> Path:
    """Small files of one row, in which every column is a huge page."""

    def make(directory: Path) -> None:
        if files > 3:  # compressing the pages once is enough
            [source, *_] = sorted(bombs(space, 3).glob("data/*.parquet"))
            writer = TableWriter(directory, _schema({f"c{i}": StringType() for i in range(BOMB_COLUMNS)}))
            writer.commit([writer.link(source) for _ in range(files)])
            writer.finish()
            return
        value = pa.array(["a" * BOMB_PAGE_BYTES], pa.large_string())
        _write(directory, StringType(), {f"c{i}": value for i in range(BOMB_COLUMNS)}, files)

    return space.kept(f"bombs-{files}", make)


def wide_column(column: int, rows: int) -> np.ndarray:
    return np.random.default_rng(column).random(rows)


def wide(space: Workspace, rows: int) -> Path:
    """One row group of random doubles, with a dictionary for each column, as PyIceberg writes it."""

    def make(directory: Path) -> None:
        _write(directory, DoubleType(), {f"f{i}": wide_column(i, rows) for i in range(WIDE_COLUMNS)})

    return space.kept(f"wide-{rows}", make)


def large_and_tiny(space: Workspace, files: int) -> Path:
    """A warehouse with a table of 100 columns, large, and a table of one row, tiny."""

    def make(directory: Path) -> None:
        random = np.random.default_rng(0)
        columns: dict[str, object] = {f"c{i}": random.integers(0, 256, space.scaled(50_000)) * 10**9 for i in range(100)}
        _write(directory / "large", LongType(), columns, files)
        _write(directory / "tiny", LongType(), {"id": [7]})

    return space.kept(f"large-and-tiny-{files}", make)
