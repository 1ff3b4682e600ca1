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
    import polars

    return lambda: polars.scan_parquet(files).sink_csv(output)


def duckdb_csv(files: str, output: str) -> Work:
    import duckdb

    database = duckdb.connect(config={"preserve_insertion_order": False, "autoinstall_known_extensions": False})
    return lambda: database.execute(f"COPY (FROM read_parquet('{files}')) TO '{output}' (FORMAT csv)")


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
    "polars-csv": polars_csv, "duckdb-csv": duckdb_csv,
    "pyiceberg-plan": pyiceberg_plan, "pyiceberg-csv": pyiceberg_csv, "pyiceberg-at": pyiceberg_at,
}

if __name__ == "__main__":
    job = JOBS[sys.argv[1]](*sys.argv[2:])
    started = time.perf_counter()
    job()
    print(time.perf_counter() - started)
    print(Path("/proc/self/status").read_text())
