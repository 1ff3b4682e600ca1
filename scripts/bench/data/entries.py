"""Tables of very many files that do not exist. PyIceberg would take minutes to write their manifests."""

import json
import random
import struct
import zlib
from collections.abc import Callable, Iterable
from itertools import batched
from pathlib import Path

from pyiceberg.schema import Schema
from pyiceberg.types import LongType, NestedField

from data.tables import metadata_file
from data.writer import TableWriter
from workspace import Workspace

SCHEMA = Schema(NestedField(1, "id", LongType()), NestedField(2, "p", LongType()))
BY_P = [{"source-id": 2, "field-id": 1000, "name": "p", "transform": "identity"}]
SYNC_MARKER = bytes(range(16))
RECORDS_PER_BLOCK = 500


def file_stem(number: int) -> str:
    return f"00000-{number}-{number * 2654435761 % 2**32:08x}-7d1e-4b7b-9a55-{number:012}-00001"


def flat(space: Workspace, files: int) -> Path:
    """So many files in one directory, 5,000 to a manifest."""
    return space.kept(f"entries-{files}", lambda directory: _write(directory, batched(range(files), 5000), False))


def partitioned(space: Workspace, files: int) -> Path:
    """File n is alone in the partition p=n. They are shuffled, 25,000 to a manifest, so bounds rule out none."""

    def make(directory: Path) -> None:
        _write(directory, batched(random.Random(files).sample(range(files), files), 25_000), True)

    return space.kept(f"partitions-{files}", make)


def _long(number: int) -> bytes:
    """Encode a number that is not negative."""
    encoded = bytearray()
    number *= 2
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def _bytes(data: bytes) -> bytes:
    return _long(len(data)) + data


def _record(name: str, *fields: tuple[int, str, object]) -> dict[str, object]:
    return {"type": "record", "name": name, "fields": [{"field-id": id, "name": key, "type": kind} for id, key, kind in fields]}


def _save(file: Path, schema: dict[str, object], records: Iterable[bytes]) -> int:
    """Write an Avro container, and return its length."""
    header = [b"avro.schema", json.dumps(schema).encode(), b"avro.codec", b"deflate"]
    pieces = [b"Obj\x01", _long(len(header) // 2), *map(_bytes, header), _long(0), SYNC_MARKER]
    for block in batched(records, RECORDS_PER_BLOCK):
        pieces += [_long(len(block)), _bytes(zlib.compress(b"".join(block), 1, wbits=-15)), SYNC_MARKER]
    return file.write_bytes(b"".join(pieces))


def _entry_schema(is_partitioned: bool) -> dict[str, object]:
    partition = _record("partition", (1000, "p", "long")) if is_partitioned else _record("partition")
    file = _record(
        "data_file", (100, "file_path", "string"), (101, "file_format", "string"), (102, "partition", partition),
        (103, "record_count", "long"), (104, "file_size_in_bytes", "long"),
    )
    return _record("manifest_entry", (0, "status", "int"), (2, "data_file", file))


def _entry_encoder(location: str, is_partitioned: bool) -> Callable[[int], bytes]:
    added, parquet, rows_and_size = _long(1), _bytes(b"PARQUET"), _long(1000) + _long(10**8)

    def encode(number: int) -> bytes:
        directory, partition = (f"p={number}/", _long(number)) if is_partitioned else ("", b"")
        path = f"{location}/data/{directory}{file_stem(number)}.parquet"
        return added + _bytes(path.encode()) + parquet + partition + rows_and_size

    return encode


SUMMARY = _record("summary", (509, "contains_null", "boolean"), (510, "lower_bound", "bytes"), (511, "upper_bound", "bytes"))
LIST_SCHEMA = _record(
    "manifest_file", (500, "manifest_path", "string"), (501, "manifest_length", "long"), (502, "partition_spec_id", "int"),
    (517, "content", "int"), (515, "sequence_number", "long"), (516, "min_sequence_number", "long"),
    (503, "added_snapshot_id", "long"), (504, "added_files_count", "int"), (505, "existing_files_count", "int"),
    (506, "deleted_files_count", "int"), (507, "partitions", {"type": "array", "element-id": 508, "items": SUMMARY}),
)


def _write(directory: Path, manifests: Iterable[tuple[int, ...]], is_partitioned: bool) -> None:
    table = TableWriter(directory, SCHEMA)
    snapshot_id = table.new_snapshot_id()
    encode = _entry_encoder(table.location, is_partitioned)
    listed, total = [], 0
    for index, numbers in enumerate(manifests):
        manifest = directory / f"metadata/m{index}.avro"
        length = _save(manifest, _entry_schema(is_partitioned), map(encode, numbers))
        bounds = b"".join(_bytes(struct.pack("<q", bound)) for bound in (min(numbers), max(numbers)))
        summaries = _long(1) + b"\0" + bounds if is_partitioned else b""
        counts = b"".join(map(_long, [length, 0, 0, 1, 1, snapshot_id, len(numbers), 0, 0]))
        listed.append(_bytes(bytes(manifest)) + counts + summaries + _long(0))
        total += len(numbers)
    _save(directory / f"metadata/snap-{snapshot_id}.avro", LIST_SCHEMA, listed)
    table.record(snapshot_id, {"operation": "append", "total-data-files": str(total), "total-delete-files": "0"})
    table.finish()
    if is_partitioned:
        file = Path(metadata_file(directory))
        specs = {"partition-specs": [{"spec-id": 0, "fields": BY_P}], "last-partition-id": 1000}
        file.write_text(json.dumps(json.loads(file.read_text()) | specs))
