"""Reading tables that a stream of upserts writes."""

import json
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

import answers
from cases.common import ABOUT_THE_SAME, LINEAR, reading
from data import streaming, tables
from measure import Contender, Result, Row, Target, compare, memory_at_most, time_at_most
from mounts import bergfs, through
from workspace import Workspace

COLUMNS = {"id": "BIGINT", "version": "BIGINT"}


def _both_sizes(space: Workspace, sizes: list[int], make: Callable[[Workspace, int], Path], contender: Callable[[int, Path], Contender]) -> list[Result]:
    sources = {size: make(space, size) for size in sizes}
    return list(compare(space, sources.values(), *(contender(*each) for each in sources.items())).values())


def _of_changelog(file: Path) -> str:
    return answers.of_rows(f"(SELECT _change_type, _snapshot_id, id, version FROM read_csv('{file}'))")


def _changelog_of(table: Path, files: list[Path]) -> str:
    """Each row is inserted by its commit, and deleted by the next one that has its key."""
    ids = f"{[snapshot['snapshot-id'] for snapshot in tables.snapshots(table)]}::BIGINT[]"
    rows = f"(SELECT *, lead(version) OVER (PARTITION BY id ORDER BY version) AS next FROM {answers.parquet(files)})"
    return answers.of_rows(f"""(
        SELECT 'INSERT', ({ids})[version + 1], id, version FROM {rows}
        UNION ALL SELECT 'DELETE', ({ids})[next + 1], id, version FROM {rows} WHERE next IS NOT NULL)""")


def polling(space: Workspace) -> list[Row]:
    """`diff/<first>..current/changes.csv` after each of 20 and of 200 commits, on a table that already has 1,000.
    The time includes writing each metadata file."""
    history = space.scaled(1000)
    counts = [space.scaled(20), 10 * space.scaled(20)]
    source = streaming.long_history(space, history + counts[-1])
    metadata = json.loads(Path(tables.metadata_file(source)).read_text())
    table = space.scratch / "polled"
    shutil.copytree(source, table)

    def publish(commits: int) -> int:
        snapshots = metadata["snapshots"][: 1 + commits]
        current = snapshots[-1]["snapshot-id"]
        state = {"snapshots": snapshots, "snapshot-log": [], "current-snapshot-id": current, "refs": {}}
        (table / "next").write_text(json.dumps(metadata | state))
        (table / "next").rename(tables.metadata_file(table))
        return current

    def contender(polls: int) -> Contender:
        def poll(root: Path) -> list[str]:
            texts = []
            for commit in range(polls):
                diff = root / f"diff/{metadata['snapshots'][0]['snapshot-id']}..current"
                current = publish(history + 1 + commit)
                while not os.readlink(diff).endswith(str(current)):
                    time.sleep(0.001)
                texts.append((diff / "changes.csv").read_text())
            return texts

        daemon = bergfs(space, table, "--refresh=0s")
        run = through(space, daemon, poll, answers.of_names, first=lambda _: publish(history))
        return Contender(f"{polls} commits", run, answers.of_names(["_change_type,id,version\n"] * polls))

    few, many = compare(space, [source], *map(contender, counts)).values()
    assert few.peak, "every mount reports its peak"
    return [Row("A diff after each of 200 commits", many, [few], [memory_at_most(int(ABOUT_THE_SAME * few.peak), many)])]


def upsert_changelog(space: Workspace) -> list[Row]:
    """changelog.csv of 60 and of 600 commits that each upsert 100 random keys. No manifests are merged."""

    def contender(commits: int, table: Path) -> Contender:
        run = through(space, bergfs(space, table), reading("diff/empty..current/changelog.csv"), _of_changelog)
        return Contender(f"{commits} commits", run, _changelog_of(table, tables.data_files(table)))

    usual = space.scaled(60, least=2)
    few, many = _both_sizes(space, [usual, 10 * usual], streaming.random_upserts, contender)
    return [Row("The changelog of 600 upserts", many, [few], [time_at_most(LINEAR, many, few)])]


def one_key_upserts(space: Workspace) -> list[Row]:
    """changelog.csv of 45 and of 450 commits that each upsert one new key beside a 100 MB file, under a
    `--max-render` that is less than that file."""

    def contender(commits: int, table: Path) -> Contender:
        work = reading(f"diff/{tables.snapshots(table)[0]['snapshot-id']}..current/changelog.csv")
        run = through(space, bergfs(space, table, "--max-render=1M"), work, _of_changelog)
        return Contender(f"{commits} commits", run, _changelog_of(table, tables.data_files(table)[1:]))

    usual = space.scaled(45, least=2)
    few, many = _both_sizes(space, [usual, 10 * usual], streaming.new_keys_beside_a_large_file, contender)
    return [Row("The changelog of 450 one-key upserts", many, [few], [time_at_most(LINEAR, many, few)])]


def part_names(space: Workspace) -> list[Row]:
    """Listing `csv/` before and after an upsert that touches one of 300 and of 3,000 files. Every other part must
    keep its name."""

    def kept(root: Path) -> int:
        return len(set(os.listdir(root / "rows/current~1/csv")) & set(os.listdir(root / "rows/current/csv")))

    def contender(files: int, table: Path) -> Contender:
        return Contender(f"{files} files", through(space, bergfs(space, table), kept, str), str(files - 1))

    usual = space.scaled(300, least=2)
    few, many = _both_sizes(space, [usual, 10 * usual], streaming.one_upsert, contender)
    untouched = 10 * usual - 1
    names = many.samples[0].answer
    all_kept = Target("untouched parts keep their names", f"{names} of {untouched}", names == str(untouched))
    return [Row("Part names across an upsert, on 3,000 files", many, [few], [all_kept])]


def equality_keys(space: Workspace) -> list[Row]:
    """all.csv of 100 files of 1,000 rows under 1 million and 10 million deleted keys, with `--memory 512M`. The index
    of the first fits in memory, and that of the second does not."""

    def contender(keys: int, table: Path) -> Contender:
        run = through(space, bergfs(space, table, "--memory=512M"), reading("rows/current/all.csv"), lambda file: answers.of_csv(file, COLUMNS))
        return Contender(f"{keys:,} keys", run, answers.of_rows(f"(FROM {answers.parquet(tables.data_files(table))} WHERE id % 2 = 1)"))

    usual = space.scaled(1_000_000, least=1000)
    few, many = _both_sizes(space, [usual, 10 * usual], streaming.many_deleted_keys, contender)
    return [Row("all.csv under 10 million equality keys", many, [few], [time_at_most(LINEAR, many, few), memory_at_most(512 << 20, many)])]
