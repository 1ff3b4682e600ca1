"""Do one job with a Python peer, in a process of its own.

Usage: peer.py JOB ARGUMENT... OUTPUT

It prints the seconds that the job took, then its own /proc status. Each job imports only
what it needs, and returns the work to time, so start-up and imports are not counted.
"""

import gc
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyiceberg.table import Table

Work = Callable[[], object]

REMOTE_THREADS = 32  # the default, a few more than the cores, would leave a distant store idle


def polars_csv(files: str, output: str) -> Work:
    return polars_shaped(files, "{}", output)


def polars_shaped(files: str, shape: str, output: str) -> Work:
    """The shape is a JSON object, which may have columns, order, delimiter and compression."""
    import polars

    wanted = json.loads(shape)
    rows = polars.scan_parquet(files)
    if "order" in wanted:
        rows = rows.sort(wanted["order"], maintain_order=True)
    return lambda: rows.select(wanted.get("columns", "*")).sink_csv(
        output, separator=wanted.get("delimiter", ","), compression=wanted.get("compression", "uncompressed"),
        check_extension=False,
    )


def duckdb_csv(files: str, output: str) -> Work:
    return duckdb_query(f"FROM read_parquet('{files}')", "FORMAT csv", "{}", output)


def duckdb_query(query: str, options: str, settings: str, output: str) -> Work:
    import duckdb

    config = {"preserve_insertion_order": False, "autoinstall_known_extensions": False, "temp_directory": f"{output}.tmp"}
    database = duckdb.connect(config=config | json.loads(settings))
    return lambda: database.execute(f"COPY ({query}) TO '{output}' ({options})")


def pyiceberg_loader(metadata: str, properties: str = "{}") -> Callable[[], "Table"]:
    import pyarrow
    import pyiceberg.io.pyarrow  # noqa: F401 (it would be imported on first use)
    from pyiceberg.table import StaticTable

    if metadata.startswith("s3:"):
        os.environ["PYICEBERG_MAX_WORKERS"] = str(REMOTE_THREADS)
        pyarrow.set_io_thread_count(REMOTE_THREADS)
    settings = {"py-io-impl": "pyiceberg.io.pyarrow.PyArrowFileIO"} | json.loads(properties)
    return lambda: StaticTable.from_metadata(metadata, settings)


def pyiceberg_plan(metadata: str, properties: str, output: str) -> Work:
    load = pyiceberg_loader(metadata, properties)
    gc.disable()  # the collector would walk the same entries again and again, and free none
    return lambda: Path(output).write_text("".join(f"{task.file.file_path}\n" for task in load().scan().plan_files()))


def pyiceberg_csv(metadata: str, properties: str, output: str) -> Work:
    import polars

    load = pyiceberg_loader(metadata, properties)
    return lambda: polars.DataFrame(load().scan().to_arrow()).write_csv(output)


def pyiceberg_at(metadata: str, time_ms: str, output: str) -> Work:
    load = pyiceberg_loader(metadata)

    def work() -> None:
        snapshot = load().snapshot_as_of_timestamp(int(time_ms))
        Path(output).write_text(str(snapshot and snapshot.snapshot_id))

    return work


JOBS: dict[str, Callable[..., Work]] = {
    "polars-csv": polars_csv, "polars-shaped": polars_shaped, "duckdb-csv": duckdb_csv, "duckdb-query": duckdb_query,
    "pyiceberg-plan": pyiceberg_plan, "pyiceberg-csv": pyiceberg_csv, "pyiceberg-at": pyiceberg_at,
}

if __name__ == "__main__":
    job = JOBS[sys.argv[1]](*sys.argv[2:])
    started = time.perf_counter()
    job()
    print(time.perf_counter() - started)
    print(Path("/proc/self/status").read_text())
