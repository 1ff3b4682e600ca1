"""An unpartitioned version 2 table, from pyarrow's Parquet and PyIceberg's manifests.

PyIceberg's own commits cannot hold delete files, and are not the same on every run.
"""

import json
import os
import random
import uuid
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg import manifest as mf
from pyiceberg.io import pyarrow as arrow_io
from pyiceberg.partitioning import UNPARTITIONED_PARTITION_SPEC
from pyiceberg.schema import Schema
from pyiceberg.typedef import Record
from pyiceberg.types import LongType, NestedField, StringType

FIRST_COMMIT_MS = 1_772_442_000_000  # 2026-03-02T09:00:00Z
COMMIT_INTERVAL_MS = 60_000

POSITIONS = Schema(
    NestedField(2147483546, "file_path", StringType(), required=True),
    NestedField(2147483545, "pos", LongType(), required=True),
)


class DeleteManifestWriter(mf.ManifestWriterV2):
    def content(self) -> mf.ManifestContent:
        return mf.ManifestContent.DELETES

    @property
    def _meta(self) -> dict[str, str]:
        return {**super()._meta, "content": "deletes"}


class TableWriter:
    """Writes into directory a table that says it is at location."""

    def __init__(self, directory: Path, schema: Schema, location: str | None = None) -> None:
        self.directory, self.schema, self.location = directory, schema, location or str(directory)
        self.random = random.Random(directory.name)
        self.manifests: list[mf.ManifestFile] = []
        self.snapshots: list[dict[str, Any]] = []
        self.file_count = 0
        for name in ("data", "metadata"):
            (directory / name).mkdir(parents=True)

    def write(self, rows: pa.Table, compression: str = "zstd") -> mf.DataFile:
        return self._write(rows, self.schema, mf.DataFileContent.DATA, compression)

    def link(self, parquet: Path) -> mf.DataFile:
        """Take another table's data file, sharing its disk space and its cached pages."""
        name = self._new_file_name(mf.DataFileContent.DATA)
        os.link(parquet, self.directory / name)
        return self._describe(name, self.schema, mf.DataFileContent.DATA)

    def delete_positions(self, file: mf.DataFile, positions: pa.Array) -> mf.DataFile:
        rows = pa.table({"file_path": pa.repeat(file.file_path, len(positions)), "pos": positions})
        return self._write(rows, POSITIONS, mf.DataFileContent.POSITION_DELETES)

    def delete_equal(self, keys: pa.Table) -> mf.DataFile:
        return self._write(keys, self.schema.select(*keys.column_names), mf.DataFileContent.EQUALITY_DELETES)

    def commit(self, added: list[mf.DataFile], *, replacing_all: bool = False) -> None:
        """Add data files in one new manifest, and delete files in another."""
        snapshot_id, parent = self.new_snapshot_id(), self.current_id()
        data = [file for file in added if file.content == mf.DataFileContent.DATA]
        deletes = [file for file in added if file.content != mf.DataFileContent.DATA]
        manifests = [self._write_manifest(files, snapshot_id) for files in (data, deletes) if files]
        self.manifests = manifests + ([] if replacing_all else self.manifests)

        output = self._output(f"metadata/snap-{snapshot_id}.avro")
        with mf.write_manifest_list(2, output, snapshot_id, parent, len(self.snapshots) + 1, "deflate") as listed:
            listed.add_manifests(self.manifests)
        overwrites = replacing_all or (data and deletes)
        self.record(snapshot_id, {"operation": "overwrite" if overwrites else "append" if data else "delete"})

    def _write_manifest(self, files: list[mf.DataFile], snapshot_id: int) -> mf.ManifestFile:
        name = f"metadata/{self._new_uuid()}-m0.avro"
        writer_class = mf.ManifestWriterV2 if files[0].content == mf.DataFileContent.DATA else DeleteManifestWriter
        with writer_class(UNPARTITIONED_PARTITION_SPEC, self.schema, self._output(name), snapshot_id, "deflate") as writer:
            for file in files:
                writer.add(mf.ManifestEntry.from_args(data_file=file))
        manifest = writer.to_manifest_file()
        manifest[0] = f"{self.location}/{name}"  # manifest_path, which has no setter
        manifest.sequence_number = manifest.min_sequence_number = len(self.snapshots) + 1
        return manifest

    def record(self, snapshot_id: int, summary: dict[str, str]) -> None:
        """Add a snapshot to the metadata alone."""
        parent = {"parent-snapshot-id": self.current_id()} if self.snapshots else {}
        self.snapshots.append(parent | {
            "snapshot-id": snapshot_id,
            "sequence-number": len(self.snapshots) + 1,
            "timestamp-ms": FIRST_COMMIT_MS + len(self.snapshots) * COMMIT_INTERVAL_MS,
            "manifest-list": f"{self.location}/metadata/snap-{snapshot_id}.avro",
            "schema-id": 0,
            "summary": summary,
        })

    def finish(self) -> None:
        metadata = {
            "format-version": 2, "table-uuid": str(self._new_uuid()), "location": self.location,
            "last-sequence-number": len(self.snapshots), "last-column-id": self.schema.highest_field_id,
            "last-updated-ms": FIRST_COMMIT_MS + len(self.snapshots) * COMMIT_INTERVAL_MS,
            "schemas": [json.loads(self.schema.model_dump_json())], "current-schema-id": 0,
            "partition-specs": [{"spec-id": 0, "fields": []}], "default-spec-id": 0, "last-partition-id": 999,
            "sort-orders": [{"order-id": 0, "fields": []}], "default-sort-order-id": 0,
            "current-snapshot-id": self.current_id(),
            "refs": {"main": {"snapshot-id": self.current_id(), "type": "branch"}} if self.snapshots else {},
            "snapshots": self.snapshots,
            "snapshot-log": [{key: each[key] for key in ("snapshot-id", "timestamp-ms")} for each in self.snapshots],
        }
        (self.directory / "metadata/v1.metadata.json").write_text(json.dumps(metadata))
        (self.directory / "metadata/version-hint.text").write_text("1")

    def current_id(self) -> int | None:
        return self.snapshots[-1]["snapshot-id"] if self.snapshots else None

    def new_snapshot_id(self) -> int:
        return self.random.getrandbits(63)

    def _new_uuid(self) -> uuid.UUID:
        return uuid.UUID(int=self.random.getrandbits(128), version=4)

    def _new_file_name(self, content: mf.DataFileContent) -> str:
        self.file_count += 1
        kind = "data" if content == mf.DataFileContent.DATA else "deletes"
        return f"data/{self.file_count:05}-{self._new_uuid()}-{kind}.parquet"

    def _output(self, name: str) -> arrow_io.PyArrowFile:
        return arrow_io.PyArrowFileIO().new_output(str(self.directory / name))

    def _write(self, rows: pa.Table, schema: Schema, content: mf.DataFileContent, compression: str = "zstd") -> mf.DataFile:
        name = self._new_file_name(content)
        pq.write_table(
            rows.cast(arrow_io.schema_to_pyarrow(schema)), self.directory / name,
            compression=compression, store_decimal_as_integer=True,
        )
        return self._describe(name, schema, content)

    def _describe(self, name: str, schema: Schema, content: mf.DataFileContent) -> mf.DataFile:
        path = self.directory / name
        # Engines keep a position delete's paths whole, so that its bounds name its data file.
        plan = arrow_io.compute_statistics_plan(schema, {"write.metadata.metrics.column.file_path": "full"})
        statistics = arrow_io.data_file_statistics_from_parquet_metadata(
            pq.read_metadata(path), plan, arrow_io.parquet_path_to_id_mapping(schema)
        )
        is_equality = content == mf.DataFileContent.EQUALITY_DELETES
        return mf.DataFile.from_args(
            content=content, file_path=f"{self.location}/{name}", file_format=mf.FileFormat.PARQUET,
            partition=Record(), file_size_in_bytes=path.stat().st_size,
            equality_ids=[field.field_id for field in schema.fields] if is_equality else None,
            **statistics.to_serialized_dict(),
        )
