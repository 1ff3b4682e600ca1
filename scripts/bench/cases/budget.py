"""Staying within --memory, and sharing it fairly."""

import errno
import json
import os
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from cases.common import reading
from data import strain
from measure import Contender, Result, Row, Sample, Target, compare, memory_at_most
from mounts import bergfs, mounted, through
from processes import Failure, background, peak_memory
from workspace import Workspace

MEBIBYTE = 1 << 20
DEFAULT_MEMORY = 1024 * MEBIBYTE
START_SECONDS = 60


def _and_a_fifth(memory: int) -> int:
    return memory + memory // 5


def _within_a_second(ours: Result) -> Target:
    return Target("time ≤ 1 s", f"{ours.seconds:.2f} s", ours.seconds <= 1)


def _checksum(file: Path) -> int:
    total = 0
    with file.open("rb") as data:
        while block := data.read(MEBIBYTE):
            total = zlib.crc32(block, total)
    return total


def documents(space: Workspace) -> list[Row]:
    """12 readers at once, each of one file in csv/, under the default `--memory`. A file has 100 documents of
    200 KiB, or 1,000, in one page."""

    def read_parts(root: Path) -> list[int]:
        with ThreadPoolExecutor(strain.DOCUMENT_FILES) as readers:
            return list(readers.map(_checksum, sorted((root / "rows/current/csv").iterdir())))

    rows = []
    for usual in (100, 1000):
        count = space.scaled(usual)
        table = strain.documents(space, count)
        expected = [zlib.crc32("\n".join(["doc", *strain.document_texts(count), ""]).encode())] * strain.DOCUMENT_FILES
        contender = Contender("bergfs", through(space, bergfs(space, table), read_parts, str), str(expected))
        [ours] = compare(space, [table], contender).values()
        rows.append(Row(f"12 readers of {usual:,} documents each", ours, [], [memory_at_most(_and_a_fifth(DEFAULT_MEMORY), ours)]))
    return rows


def bombs(space: Workspace) -> list[Row]:
    """Reading all.csv of 3 and of 30 small files, each a row of 24 pages that inflate to 100 MiB. EFBIG is right."""

    def refusal(root: Path) -> str:
        try:
            _checksum(root / "rows/current/all.csv")
        except OSError as error:
            return errno.errorcode[error.errno or 0]
        return "rows"

    rows = []
    for files in (3, 30):
        table = strain.bombs(space, files)
        [ours] = compare(space, [table], Contender("bergfs", through(space, bergfs(space, table), refusal, str), "EFBIG")).values()
        rows.append(Row(f"Refusing {files} files of huge pages", ours, [], [_within_a_second(ours), memory_at_most(DEFAULT_MEMORY, ours)]))
    return rows


def _wide_answer(file: Path) -> str:
    """Count the rows, and give the values of every 500th."""
    count = 0
    sample = []
    with file.open("rb") as lines:
        next(lines)
        for count, line in enumerate(lines, 1):
            if count % 500 == 1:
                sample.append([float(cell) for cell in line.split(b",")])
    return f"{count} rows, {zlib.crc32(np.array(sample).tobytes())}"


def _wide_preview_answer(file: Path) -> str:
    return str([float(cell) for cell in file.read_text().splitlines()[2].split()][-3:])


def wide(space: Workspace) -> list[Row]:
    """all.csv and preview.txt of 1,000 random doubles by 6,400 rows and by 64,000, in one row group with
    dictionaries. The rows are counted, and every 500th is compared."""
    rows = []
    for usual in (6_400, 64_000):
        count = space.scaled(usual)
        table = strain.wide(space, count)
        sample = np.column_stack([strain.wide_column(i, count)[::500] for i in range(strain.WIDE_COLUMNS)])
        outputs = {
            "all.csv": (DEFAULT_MEMORY, _wide_answer, f"{count} rows, {zlib.crc32(sample.tobytes())}"),
            "preview.txt": (256 * MEBIBYTE, _wide_preview_answer, str(sample[0][-3:].tolist())),
        }
        for name, (memory, answer, expected) in outputs.items():
            flag = f"--memory={memory // MEBIBYTE}M"
            run = through(space, bergfs(space, table, flag), reading(f"rows/current/{name}"), answer)
            [ours] = compare(space, [table], Contender("bergfs", run, expected)).values()
            rows.append(Row(f"{name} of 1,000 doubles by {usual:,} rows, `{flag}`", ours, [], [memory_at_most(_and_a_fifth(memory), ours)]))
    return rows


def _await_decoding(root: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not json.loads((root / ".bergfs/status.json").read_text())["counters"].get("files-decoded"):
        if time.monotonic() > deadline:
            raise Failure("the large table's read did not start")
        time.sleep(0.01)


def _beside(space: Workspace, warehouse: Path, path: str, expected: str) -> Contender:
    """Read a path of the tiny table while the same path of the large one is being read."""

    def run(_: bool) -> Sample:
        with mounted(space, bergfs(space, warehouse)) as mount, open(os.devnull, "wb") as nowhere:
            with background(["cat", mount.root / "large" / path], nowhere):
                _await_decoding(mount.root)
                started = time.perf_counter()
                text = (mount.root / "tiny" / path).read_text()
                seconds = time.perf_counter() - started
            return Sample(seconds, peak_memory(Path(f"/proc/{mount.pid}/status").read_text()), text)

    return Contender("bergfs", run, expected)


def starve(space: Workspace) -> list[Row]:
    """The time to read all.csv, or changes.csv, of a one-row table, once the same file of a table of 100 columns
    has started to be read. That table has 8 files of 50,000 rows, or 80."""
    outputs = {
        "renders": ("rows/current/all.csv", "id\n7\n"),
        "diffs": ("diff/current/changes.csv", "_change_type,id\nINSERT,7\n"),
    }
    rows = []
    for files in (8, 80):
        warehouse = strain.large_and_tiny(space, files)
        for work, (path, expected) in outputs.items():
            [ours] = compare(space, [warehouse], _beside(space, warehouse, path, expected)).values()
            rows.append(Row(f"A one-row table while one of {files} files {work}", ours, [], [_within_a_second(ours)]))
    return rows
