"""Reading all.csv, its sizing included."""

import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import answers
from cases.common import PYTHON_PEER, peer, read_file, reading
from data import tables
from measure import MB, Contender, Row, Sample, compare, fastest, memory_at_most, speed_at_least, time_at_most
from mounts import Daemon, bergfs, mounted, through
from store import distant_store
from workspace import Workspace


def _all_csv(space: Workspace, daemon: Daemon) -> Callable[[bool], Sample]:
    return through(space, daemon, reading("rows/current/all.csv"), answers.of_csv)


def _stored_rows(table: Path) -> str:
    return answers.parquet(tables.data_files(table))


def _export(space: Workspace, name: str, table: Path, expected: str) -> Contender:
    return peer(space, name, [*PYTHON_PEER, f"{name.lower()}-csv", f"{table}/data/*.parquet"], answers.of_csv, expected)


def plain(space: Workspace) -> list[Row]:
    """`dd` of all.csv: 8 million rows of 10 mixed columns, in 16 zstd Parquet files, 908 MB as CSV. The peers
    are handed the Parquet files and stream them to a file, which they do not read back; DuckDB keeps no order."""
    table = tables.plain_orders(space)
    expected = answers.of_rows(_stored_rows(table))
    results = compare(
        space, [table],
        Contender("bergfs", _all_csv(space, bergfs(space, table)), expected),
        _export(space, "Polars", table, expected),
        _export(space, "DuckDB", table, expected),
    )
    ours, peers = results["bergfs"], [results.get("Polars"), results.get("DuckDB")]
    return [Row("all.csv of 8 million rows", ours, peers, [speed_at_least(1, ours, fastest(*peers)), memory_at_most(400 * MB, ours)])]


def deletes(space: Workspace) -> list[Row]:
    """The same all.csv with a random tenth of the rows deleted: by position, with a delete file for each data
    file; and by order_id, in four commits that each touch every data file."""
    whole, by_position, by_key = tables.plain_orders(space), tables.position_deletes(space), tables.equality_deletes(space)
    keys = answers.parquet(tables.delete_files(by_key))
    live = answers.of_rows(f"{_stored_rows(whole)} WHERE order_id NOT IN (SELECT order_id FROM {keys})")
    base, position, equality = compare(
        space, [whole, by_position, by_key],
        Contender("no deletes", _all_csv(space, bergfs(space, whole)), answers.of_rows(_stored_rows(whole))),
        Contender("position deletes", _all_csv(space, bergfs(space, by_position)), live),
        Contender("equality deletes", _all_csv(space, bergfs(space, by_key)), live),
    ).values()
    return [
        Row("all.csv under position deletes", position, [base], [time_at_most(1.3, position, base)]),
        Row("all.csv under equality deletes", equality, [base], [time_at_most(2, equality, base)]),
    ]


def after_commit(space: Workspace) -> list[Row]:
    """`dd` of all.csv after a commit adds 1% more rows, from a new mount whose disk cache an earlier mount
    filled by reading the version before."""
    table, cache = tables.appended_orders(space), space.scratch / "warm-cache"
    daemon = bergfs(space, table, "--cache-dir", cache)

    def warm(wants_answer: bool) -> Sample:
        try:
            with mounted(space, daemon) as earlier:
                read_file(earlier.root / "rows/current~1/all.csv")
            os.sync()
            return _all_csv(space, daemon)(wants_answer)
        finally:
            shutil.rmtree(cache, ignore_errors=True)

    expected = answers.of_rows(_stored_rows(table))
    results = compare(space, [table], Contender("bergfs", warm, expected), _export(space, "Polars", table, expected))
    ours, polars = results["bergfs"], results.get("Polars")
    return [Row("all.csv after a commit of 1%, cache warm", ours, [polars], [speed_at_least(5, ours, polars)])]


def remote(space: Workspace) -> list[Row]:
    """`dd` of all.csv over 1,000 files of 1,000 rows, in MinIO behind the proxy. PyIceberg scans with 32 threads
    and hands the rows to Polars to write."""
    table = tables.small_files(space)
    address, expected = tables.address(table), answers.of_rows(_stored_rows(table))
    with distant_store(space, table) as store:
        export = [*PYTHON_PEER, "pyiceberg-csv", tables.metadata_file(address), json.dumps(store.properties)]
        results = compare(
            space, [store.directory],
            Contender("bergfs", _all_csv(space, bergfs(space, address, *store.flags)), expected),
            peer(space, "PyIceberg", export, answers.of_csv, expected),
        )
    ours, other = results["bergfs"], results.get("PyIceberg")
    return [Row("all.csv over 1,000 small, distant files", ours, [other], [speed_at_least(3, ours, other)])]
