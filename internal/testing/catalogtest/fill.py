"""Fills a catalog and prints its tables. The caller defines `catalog`.

With the arguments NAMESPACE NAME, it appends a row to that table instead.
"""

import json
import sys

import pyarrow as pa
from pyiceberg.catalog import Catalog
from pyiceberg.table import Table

catalog: Catalog


def describe(table: Table) -> dict[str, object]:
    return {
        "location": table.location(),
        "metadata-location": table.metadata_location,
        "manifest-list": table.snapshots()[-1].manifest_list,
        "snapshots": [snapshot.snapshot_id for snapshot in table.snapshots()],
        "data-files": [task.file.file_path for task in table.scan().plan_files()],
        "rows": table.scan().to_arrow().sort_by("id").to_pylist(),
    }


def create(name: str) -> dict[str, object]:
    rows = pa.table({"id": [1, 2], "city": ["Oslo", "São Paulo"]})
    table = catalog.create_table(name, rows.schema)
    table.append(rows)
    return describe(table)


def append(name: str) -> dict[str, object]:
    table = catalog.load_table(name)
    table.append(pa.table({"id": [table.scan().count() + 1], "city": ["Lima"]}))
    return describe(table)


def add_strangers_to_hive() -> None:
    with catalog._client as client:
        for name, kind, parameters in [
            ("plain", "EXTERNAL_TABLE", {"EXTERNAL": "TRUE"}),
            ("summary", "VIRTUAL_VIEW", {"table_type": "ICEBERG-VIEW", "metadata_location": "file:/view.json"}),
        ]:
            table = catalog._get_hive_table(client, "sales", "orders")
            table.tableName, table.tableType, table.parameters = name, kind, parameters
            client.create_table(table)


def add_strangers_to_glue() -> None:
    view = {"table_type": "iceberg-view", "metadata_location": "s3://warehouse/view.json"}
    for table in [
        {"Name": "plain", "TableType": "EXTERNAL_TABLE"},
        {"Name": "summary", "TableType": "VIRTUAL_VIEW", "Parameters": view},
    ]:
        catalog.glue.create_table(DatabaseName="sales", TableInput=table)


def fill() -> dict[str, object]:
    kind = catalog.properties["type"]
    for namespace in ["sales", "empty"]:
        catalog.create_namespace(namespace)
    tables = {name: create(name) for name in ["sales.orders", "sales.returns"]}
    if kind == "hive":
        add_strangers_to_hive()
    elif kind == "glue":
        add_strangers_to_glue()
    else:
        catalog.create_namespace("sales.emea")
        tables["sales.emea.leads"] = create("sales.emea.leads")
    return tables


print(json.dumps(append(".".join(sys.argv[1:])) if sys.argv[1:] else fill()))
