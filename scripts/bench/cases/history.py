"""Blame, search and the diff of two tables."""

import json
from pathlib import Path

import answers
from cases.common import LINEAR, PYTHON_PEER, command, peer, reading
from data import history, sizes, tables
from measure import Contender, Row, compare, memory_at_most, time_at_most
from mounts import bergfs, through
from workspace import Workspace

DIFF_MEMORY = 512 << 20


def _histories(space: Workspace) -> dict[int, Path]:
    usual = space.scaled(100, least=2)
    return {commits: history.repriced_in_steps(space, commits) for commits in (usual, 10 * usual)}


def _versions(table: Path) -> str:
    """Every stored order, with the commit that wrote it. Each commit after the first writes one data file."""
    ids = [snapshot["snapshot-id"] for snapshot in tables.snapshots(table)]
    owners = ids[:1] * (history.BASE_FILES - 1) + ids
    files = [str(file) for file in tables.data_files(table)]
    return f"""(
        SELECT order_id, list_position({files}, filename) AS place, ({owners}::BIGINT[])[place] AS snapshot_id
        FROM read_parquet({files}, filename = true))"""


def _blame_of(table: Path, condition: str) -> str:
    return answers.of_rows(f"(SELECT arg_max(snapshot_id, place), order_id FROM {_versions(table)} WHERE {condition} GROUP BY order_id)")


def _of_blame(file: Path) -> str:
    return answers.of_rows(f"(SELECT _snapshot_id::BIGINT, order_id::BIGINT FROM read_csv('{file}', all_varchar = true))")


def _line_count(file: Path) -> str:
    return f"{len(file.read_text().splitlines())} lines"


def blame(space: Workspace) -> list[Row]:
    """A million orders, then 100 or 1,000 commits that each reprice 100 of them with position deletes. No manifests are
    merged. The one key was changed by the first of those commits, so that its blame walks all the way back."""
    histories = _histories(space)

    def of_every_row(commits: int, table: Path) -> Contender:
        work = reading("rows/current/blame/order_id/all.csv")
        return Contender(f"{commits} commits", through(space, bergfs(space, table), work, _of_blame), _blame_of(table, "true"))

    few, many = compare(space, histories.values(), *(of_every_row(*each) for each in histories.items())).values()
    rows = [Row("The blame of every row, after 1,000 commits", many, [few], [time_at_most(LINEAR, many, few)])]
    for commits, table in histories.items():
        daemon = bergfs(space, table)
        one_key = reading("rows/current/where/order_id=7/blame/order_id/all.csv")
        changelog = reading("diff/empty..current/where/order_id=7/changelog.jsonl")
        ours, log = compare(
            space, [table],
            Contender("bergfs", through(space, daemon, one_key, _of_blame), _blame_of(table, "order_id = 7")),
            Contender("its changelog", through(space, daemon, changelog, _line_count), "3 lines"),
        ).values()
        rows.append(Row(f"The blame of one key, after {commits:,} commits", ours, [log], [time_at_most(2, ours, log)]))
    return rows


def search(space: Workspace) -> list[Row]:
    """`bergfs search` of those tables for a filter that no bounds can prune, against `bergfs cat` of the current rows
    that match, which reads every stored file once."""
    condition = "address like '%77 Ashbel Rd'"
    rows = []
    for commits, table in _histories(space).items():
        stored = f"{answers.parquet(tables.data_files(table))} WHERE {condition}"
        in_all = answers.count(stored)
        live = answers.count(f"(SELECT DISTINCT order_id FROM {stored})")
        view = f"rows/current/where/{condition.replace('%', '%25')}/all.jsonl"
        ours, scan = compare(
            space, [table],
            command(space, "bergfs", ["search", table, "--where", condition, "--json"], _line_count, f"{in_all} lines"),
            command(space, "one scan", ["cat", table, view], _line_count, f"{live} lines"),
        ).values()
        rows.append(Row(f"Searching {commits:,} commits", ours, [scan], [time_at_most(1.5, ours, scan)]))
    return rows


def _changed_keys(file: Path) -> str:
    return answers.of_rows(f"(SELECT DISTINCT order_id::BIGINT FROM read_csv('{file}', all_varchar = true))")


def two_tables(space: Workspace) -> list[Row]:
    """`bergfs diff --by order_id` of two tables of orders that differ in every hundredth row, under `--memory 512M`.
    DuckDB does a full outer join with the same limit."""
    rows = []
    for size, files in {"1 million": 2, "8 million": tables.ORDER_FILES}.items():
        left, right = sizes.some_orders(space, files), history.staged_orders(space, files)
        before, after = (answers.parquet(tables.data_files(table)) for table in (left, right))
        expected = answers.of_rows(f"(SELECT order_id FROM {before} WHERE order_id % {tables.rows_per_file(space)} % 100 = 0)")
        join = f"SELECT a.*, b.* FROM {before} a FULL OUTER JOIN {after} b USING (order_id) WHERE a IS DISTINCT FROM b"
        arguments = ["diff", left, "rows/current", "rows/current", "--right-source", right, "--by=order_id", "--format=csv"]
        duckdb = [*PYTHON_PEER, "duckdb-query", join, "FORMAT csv", json.dumps({"memory_limit": "512MiB"})]
        ours, *peers = compare(
            space, [left, right],
            command(space, "bergfs", [*arguments, f"--memory={DIFF_MEMORY}"], _changed_keys, expected),
            peer(space, "DuckDB", duckdb, _changed_keys, expected),
        ).values()
        rows.append(Row(f"The diff of two tables of {size} rows", ours, [*peers], [memory_at_most(DIFF_MEMORY, ours)]))
    return rows
