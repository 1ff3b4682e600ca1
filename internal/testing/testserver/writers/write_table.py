"""Writes the table NAMESPACE NAME and describes it. The caller defines `catalog`."""

import json
import sys

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.transforms import IdentityTransform
from pyiceberg.types import LongType, NestedField, StringType

catalog: Catalog


def write(namespace: str, name: str) -> dict[str, object]:
    catalog.create_namespace_if_not_exists(namespace)
    table = catalog.create_table(
        f"{namespace}.{name}",
        Schema(NestedField(1, "id", LongType()), NestedField(2, "city", StringType())),
        partition_spec=PartitionSpec(PartitionField(2, 1000, IdentityTransform(), "city")),
    )
    table.append(pa.table({"id": [1, 2, 3], "city": ["Oslo", "São Paulo", "Oslo"]}))
    table.append(pa.table({"id": [4], "city": ["a/b+c 100%"]}))
    return {
        "location": table.location(),
        "metadata-location": table.metadata_location,
        "manifest-list": table.snapshots()[-1].manifest_list,
        "snapshots": [snapshot.snapshot_id for snapshot in table.snapshots()],
        "data-files": [task.file.file_path for task in table.scan().plan_files()],
        "rows": table.scan().to_arrow().sort_by("id").to_pylist(),
    }


print(json.dumps(write(*sys.argv[1:])))
