"""Reading rows through the steps select/, order/, limit/ and as/."""

import csv
import json
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import answers
from cases.common import ABOUT_THE_SAME, PYTHON_PEER, peer, reading
from data import history, sizes, tables
from measure import Contender, Row, compare, fastest, memory_at_most, speed_at_least, time_at_most
from mounts import bergfs, through
from workspace import Workspace

Answer = Callable[[Path], str]

ROWS = "rows/current"
SORT_MEMORY = 256 << 20
FIXED_WIDTHS = (12, 12, 30)


def _both_sizes(space: Workspace) -> dict[str, Path]:
    return {"1 million": sizes.some_orders(space, 2), "8 million": tables.plain_orders(space)}


def _stored(table: Path) -> str:
    return answers.parquet(tables.data_files(table))


def _ours(space: Workspace, name: str, table: Path, path: str, answer: Answer, expected: str, *flags: str) -> Contender:
    return Contender(name, through(space, bergfs(space, table, *flags), reading(f"{ROWS}/{path}"), answer), expected)


def _polars(space: Workspace, table: Path, shape: dict[str, object], answer: Answer, expected: str) -> Contender:
    return peer(space, "Polars", [*PYTHON_PEER, "polars-shaped", f"{table}/data/*.parquet", json.dumps(shape)], answer, expected)


def _duckdb(space: Workspace, query: str, options: str, answer: Answer, expected: str, **settings: object) -> Contender:
    return peer(space, "DuckDB", [*PYTHON_PEER, "duckdb-query", query, options, json.dumps(settings)], answer, expected)


def select(space: Workspace) -> list[Row]:
    """`dd` of `select/order_id,amount/all.csv`, against all 10 columns."""
    columns = {name: answers.ORDER_COLUMNS[name] for name in ("order_id", "amount")}
    answer = partial(answers.of_csv, columns=columns)
    rows = []
    for size, table in _both_sizes(space).items():
        query = f"SELECT order_id, amount FROM {_stored(table)}"
        expected = answers.of_rows(f"({query})")
        results = compare(
            space, [table],
            _ours(space, "bergfs", table, "select/order_id,amount/all.csv", answer, expected),
            _ours(space, "all columns", table, "all.csv", answers.of_csv, answers.of_rows(_stored(table))),
            _polars(space, table, {"columns": list(columns)}, answer, expected),
            _duckdb(space, query, "FORMAT csv", answer, expected),
        )
        ours, *others = results.values()
        rows.append(Row(f"2 of 10 columns of {size} rows", ours, [*others], [time_at_most(0.35, ours, others[0])]))
    return rows


def _delimited(space: Workspace, work: str, path: str, compression: str) -> list[Row]:
    answer = partial(answers.of_csv, delimiter="|", compression=compression)
    shape: dict[str, object] = {"delimiter": "|"} | ({} if compression == "none" else {"compression": compression})
    rows = []
    for size, table in _both_sizes(space).items():
        expected = answers.of_rows(_stored(table))
        ours, *peers = compare(
            space, [table],
            _ours(space, "bergfs", table, path, answer, expected),
            _polars(space, table, shape, answer, expected),
            _duckdb(space, f"FROM {_stored(table)}", f"FORMAT csv, DELIMITER '|', COMPRESSION '{compression}'", answer, expected),
        ).values()
        rows.append(Row(f"{size} rows, {work}", ours, [*peers], [speed_at_least(1, ours, fastest(*peers))]))
    return rows


def pipes(space: Workspace) -> list[Row]:
    """`dd` of `as/csv,delimiter=|/all.csv`."""
    return _delimited(space, "pipe-delimited", "as/csv,delimiter=|/all.csv", "none")


def gzipped(space: Workspace) -> list[Row]:
    """The same with `compress=gzip`. Each contender uses its own default level."""
    return _delimited(space, "pipe-delimited and gzipped", "as/csv,delimiter=|,compress=gzip/all.csv.gz", "gzip")


def _of_ordered(file: Path) -> str:
    column = list(answers.ORDER_COLUMNS).index("risk")
    with file.open(newline="") as text:
        records = csv.reader(text)
        next(records)
        is_ordered = all(earlier <= later for earlier, later in pairwise(float(record[column]) for record in records))
    return answers.of_csv(file) if is_ordered else "rows out of order"


def order(space: Workspace) -> list[Row]:
    """`dd` of `order/risk/all.csv`, a random double, under `--memory 256M`. DuckDB has the same limit, and Polars has
    none."""
    rows = []
    for size, table in _both_sizes(space).items():
        expected = answers.of_rows(_stored(table))
        ours, *peers = compare(
            space, [table],
            _ours(space, "bergfs", table, "order/risk/all.csv", _of_ordered, expected, f"--memory={SORT_MEMORY}"),
            _polars(space, table, {"order": "risk"}, _of_ordered, expected),
            _duckdb(space, f"FROM {_stored(table)} ORDER BY risk", "FORMAT csv", _of_ordered, expected, memory_limit="256MiB"),
        ).values()
        rows.append(Row(f"Sorting {size} rows", ours, [*peers], [memory_at_most(SORT_MEMORY, ours)]))
    return rows


def _peek(root: Path) -> str:
    view = root / ROWS
    widths = ":".join(map(str, FIXED_WIDTHS))
    size = (view / f"select/order_id,amount,status/as/fixed,widths={widths}/all.txt").stat().st_size
    first_ids = (view / "limit/10/select/order_id/all.csv").read_text().split()[1:]
    return f"{(view / 'count.txt').read_text().strip()} rows, {size} bytes, {first_ids}"


def count(space: Workspace) -> list[Row]:
    """count.txt, `limit/10/` and the `stat` of a fixed-width file, on 8 million and on 80 million rows. All data files
    but the first have been removed, so reading another would fail the case."""

    def contender(name: str, files: int, table: Path) -> Contender:
        total = files * tables.rows_per_file(space)
        expected = f"{total} rows, {total * (sum(FIXED_WIDTHS) + 1)} bytes, {[str(i) for i in range(10)]}"
        return Contender(name, through(space, bergfs(space, table, "--max-render=1T"), _peek, str), expected)

    usual, large = (history.only_first_file_stored(space, times * tables.ORDER_FILES) for times in (1, 10))
    few, many = compare(
        space, [usual, large],
        contender("8 million rows", tables.ORDER_FILES, usual),
        contender("bergfs", 10 * tables.ORDER_FILES, large),
    ).values()
    return [Row("A count, 10 rows and a fixed size, of 80 million", many, [few], [time_at_most(ABOUT_THE_SAME, many, few)])]
