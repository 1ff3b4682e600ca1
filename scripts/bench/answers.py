"""Digests by which outputs are compared. Order and spelling may differ; names and values may not."""

import gzip
import hashlib
from collections.abc import Iterable
from pathlib import Path

import duckdb

from processes import Failure, run

ORDER_COLUMNS = {
    "order_id": "BIGINT", "customer_id": "INTEGER", "ordered_at": "TIMESTAMP", "ships_on": "DATE",
    "amount": "DECIMAL(12,2)", "weight": "DOUBLE", "risk": "DOUBLE", "is_gift": "BOOLEAN",
    "status": "VARCHAR", "address": "VARCHAR",
}


def of_names(names: Iterable[str]) -> str:
    ordered = sorted(names)
    digest = hashlib.sha256("\n".join(ordered).encode())
    return f"{len(ordered)} names, {digest.hexdigest()[:16]}"


def of_lines(file: Path) -> str:
    return of_names(file.read_text().splitlines())


def below_data(file: Path) -> list[str]:
    """Read a list of paths, and keep what follows data/ in each."""
    return [line.rpartition("/data/")[2] for line in file.read_text().splitlines()]


def of_paths(file: Path) -> str:
    return of_names(below_data(file))


def of_bytes(file: Path, user: int | None = None) -> str:
    return " ".join(run(["cksum", file], user=user).split()[:2])


def of_rows(relation: str) -> str:
    """Count the rows of an SQL relation, and sum their hashes."""
    try:
        with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
            [(count, total)] = database.sql(f"SELECT count(*), sum(hash(line)) FROM (FROM {relation}) line").fetchall()
    except duckdb.Error as error:
        raise Failure(str(error)) from None
    return f"{count} rows, {total}"


def count(relation: str) -> int:
    return int(of_rows(relation).split()[0])


def parquet(files: list[Path]) -> str:
    return f"read_parquet({[str(file) for file in files]})"


def csv(file: Path, columns: dict[str, str], delimiter: str = ",", compression: str = "none") -> str:
    dialect = """header = true, auto_detect = false, quote = '"', escape = '"', allow_quoted_nulls = false"""
    options = f"columns = {columns}, delim = '{delimiter}', compression = '{compression}', hive_partitioning = false"
    return f"read_csv('{file}', {options}, {dialect})"


def of_csv(file: Path, columns: dict[str, str] = ORDER_COLUMNS, delimiter: str = ",", compression: str = "none") -> str:
    with gzip.open(file, "rt") if compression == "gzip" else file.open() as text:
        if (header := text.readline().rstrip("\n")) != delimiter.join(columns):
            return f"the header {header}"
    return of_rows(csv(file, columns, delimiter, compression))


def of_changes(file: Path) -> str:
    return of_csv(file, {"_change_type": "VARCHAR"} | ORDER_COLUMNS)
