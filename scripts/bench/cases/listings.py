"""Listing files, tables and snapshots."""

import json
from pathlib import Path

import answers
from cases.common import ABOUT_THE_SAME, PYTHON_PEER, peer
from data import tables
from measure import MB, Contender, Row, compare, memory_at_most, speed_at_least, time_at_most
from mounts import Daemon, bergfs, through
from processes import run
from store import distant_store
from workspace import Workspace

PARTITION = "event_day=2020-01-02/region=asia"


def _finding(space: Workspace, name: str, table: Path, daemon: Daemon | None = None) -> Contender:
    def work(root: Path) -> Path:
        run(["find", f"{root}/current/data/", "-type", "f"], output=space.scratch / "listed")
        return space.scratch / "listed"

    measured = through(space, daemon or bergfs(space, table), work, answers.of_paths)
    return Contender(name, measured, answers.of_paths(table / "files.txt"))


def _listing(space: Workspace, name: str, source: Path, path: str, expected: list[str]) -> Contender:
    def work(root: Path) -> list[str]:
        return run(["ls", root / path]).splitlines()

    return Contender(name, through(space, bergfs(space, source), work, answers.of_names), answers.of_names(expected))


def find(space: Workspace) -> list[Row]:
    """`find -type f` over 200 deflated manifests of 1,000 files, with statistics for 20 columns, in
    1,000 partitions. The peers plan a scan and write its paths."""
    table = tables.listing(space)
    ours, metadata = _finding(space, "bergfs", table), tables.metadata_file(table)
    results = compare(
        space, [table], ours,
        peer(space, "iceberg-go", [space.tool("plan"), metadata], answers.of_paths, ours.expected),
        peer(space, "PyIceberg", [*PYTHON_PEER, "pyiceberg-plan", metadata, "{}"], answers.of_paths, ours.expected),
    )
    found, go = results["bergfs"], results.get("iceberg-go")
    targets = [speed_at_least(10, found, go), memory_at_most(150 * MB, found)]
    return [Row("`find` over 200,000 files", found, [go, results.get("PyIceberg")], targets)]


def find_large(space: Workspace) -> list[Row]:
    """The same `find` over 2,000 manifests, partitioned and not. No peer runs: iceberg-go would need 20 GB."""
    sources = {
        "200,000 files": tables.listing(space),
        "in 10,000 directories": tables.listing(space, 10),
        "in one directory": tables.listing(space, 10, flat=True),
    }
    small, *large = compare(space, sources.values(), *(_finding(space, *each) for each in sources.items())).values()
    return [
        Row(f"`find` over 2,000,000 files {each.name}", each, [small], [time_at_most(12, each, small), memory_at_most(1000 * MB, each)])
        for each in large
    ]


def partition(space: Workspace) -> list[Row]:
    """`ls` of one of the 1,000 partitions of the table of 200,000 files."""
    table = tables.listing(space)
    names = [Path(path).name for path in answers.below_data(table / "files.txt") if path.startswith(PARTITION)]
    one, whole = compare(
        space, [table],
        _listing(space, "one partition", table, f"current/data/{PARTITION}", names),
        _finding(space, "the full listing", table),
    ).values()
    return [Row("`ls` of one partition", one, [whole], [time_at_most(0.1, one, whole)])]


def history(space: Workspace) -> list[Row]:
    """Mounting a warehouse directory and `ls` of its root, then of its namespace of 10,000 tables;
    `readlink at/<time>` on a table of 10,000 snapshots, which PyIceberg loads to find the same snapshot."""
    count = space.scaled(10_000)
    one, many, table = tables.warehouse(space, 1), tables.warehouse(space, count), tables.long_history(space)
    snapshots = tables.snapshots(table)
    middle = snapshots[len(snapshots) // 2]
    time_ms, snapshot_id = str(middle["timestamp-ms"] + 1), str(middle["snapshot-id"])

    def resolve(root: Path) -> Path:
        return (root / "at" / time_ms).readlink()

    results = compare(
        space, [one, many, table],
        _listing(space, "one table", one, ".", ["README.txt", "db"]),
        _listing(space, "10,000 tables", many, ".", ["README.txt", "db"]),
        _listing(space, "the namespace", many, "db", [path.name for path in (many / "db").iterdir()]),
        Contender("at/", through(space, bergfs(space, table), resolve, lambda link: link.name), snapshot_id),
        peer(space, "PyIceberg", [*PYTHON_PEER, "pyiceberg-at", tables.metadata_file(table), time_ms], Path.read_text, snapshot_id),
    )
    few, mount, listed, at = (results[name] for name in ("one table", "10,000 tables", "the namespace", "at/"))
    loading = results.get("PyIceberg")
    return [
        Row("Mounting 10,000 tables", mount, [few], [time_at_most(ABOUT_THE_SAME, mount, few)]),
        Row("`ls` of 10,000 tables, against loading the table below", listed, [loading], [speed_at_least(1, listed, loading)]),
        Row("`at/<time>` among 10,000 snapshots", at, [loading], [speed_at_least(1, at, loading)]),
    ]


def find_remote(space: Workspace) -> list[Row]:
    """The `find` over 200 manifests, in MinIO behind the proxy. PyIceberg plans with 32 threads."""
    table = tables.listing(space, remote=True)
    with distant_store(space, table) as store:
        address = tables.address(table)
        ours = _finding(space, "bergfs", table, bergfs(space, address, *store.flags))
        plan = [*PYTHON_PEER, "pyiceberg-plan", tables.metadata_file(address), json.dumps(store.properties)]
        results = compare(space, [store.directory], ours, peer(space, "PyIceberg", plan, answers.of_paths, ours.expected))
    found, other = results["bergfs"], results.get("PyIceberg")
    return [Row("`find` over 200 distant manifests", found, [other], [speed_at_least(3, found, other)])]
