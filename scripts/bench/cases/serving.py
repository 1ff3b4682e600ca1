"""`bergfs serve`, beside `rclone serve` of the same files from disk."""

import os
from collections.abc import Callable
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import answers
from data import sizes, tables
from measure import Contender, Row, Target, compare, speed_at_least
from processes import run
from servers import PROTOCOLS, Client, bergfs_server, rclone_server, served
from workspace import Workspace

FIRST_BYTE_SECONDS = 0.2
ALL_CSV = "files/rows/current/all.csv"


def _against_rclone(
    space: Workspace, table: Path, what: str, work: Callable[[Client], object], answer: Callable[[Client], str], expected: str
) -> list[Row]:
    rows = []
    for protocol, title in PROTOCOLS.items():
        results = compare(
            space, [table],
            Contender("bergfs", served(space, bergfs_server(space, table, protocol), work, answer), expected),
            Contender("rclone", served(space, rclone_server(table, protocol), work, answer), expected, is_peer=True),
        )
        ours, other = results["bergfs"], results.get("rclone")
        rows.append(Row(f"{what} over {title}", ours, [other], [speed_at_least(1, ours, other)]))
    return rows


def _download(space: Workspace, mebibytes: int) -> list[Row]:
    table = tables.one_big_file(space, mebibytes)
    [file] = tables.data_files(table)

    def discard(client: Client) -> None:
        client.download(file.name, Path(os.devnull))

    def digest(client: Client) -> str:
        client.download(file.name, client.home / "copy")
        return answers.of_bytes(client.home / "copy")

    return _against_rclone(space, table, f"Reading {mebibytes:,} MiB", discard, digest, answers.of_bytes(file))


def read(space: Workspace) -> list[Row]:
    """A data file of 200 MiB and one of 2 GiB, fetched by curl or OpenSSH's sftp from a new server that asks for no
    login. Starting the server is not counted; loading the table is. rclone's S3 server is told to compute no MD5."""
    return [*_download(space, 200), *_download(space, 2048)]


def _of_names(client: Client) -> str:
    return answers.of_names(client.names())


def listing(space: Workspace) -> list[Row]:
    """A directory of 2,000 and one of 20,000 data files on the same servers: by curl, by ListObjectsV2 in pages of
    1,000, and by sftp's `ls -l`."""
    rows = []
    for files in (2000, 20_000):
        table = sizes.crowded_directory(space, space.scaled(files))
        expected = answers.of_names(file.name for file in tables.data_files(table))
        rows += _against_rclone(space, table, f"Listing {files:,} files", Client.names, _of_names, expected)
    return rows


def _first_byte(client: Client) -> None:
    with build_opener(ProxyHandler({})).open(client.url(ALL_CSV)) as answer:
        answer.read(1)


def _of_all_csv(client: Client) -> str:
    run(["curl", "--fail", "--silent", "--show-error", "--location", client.url(ALL_CSV)], output=client.home / "all.csv")
    return answers.of_csv(client.home / "all.csv")


def first_byte(space: Workspace) -> list[Row]:
    """From the request to the first byte of all.csv's body, over HTTP from a new server."""
    rows = []
    for size, table in {"1 million": sizes.some_orders(space, 2), "8 million": tables.plain_orders(space)}.items():
        expected = answers.of_rows(answers.parquet(tables.data_files(table)))
        contender = Contender("bergfs", served(space, bergfs_server(space, table, "http"), _first_byte, _of_all_csv), expected)
        [ours] = compare(space, [table], contender).values()
        soon = Target(f"time ≤ {FIRST_BYTE_SECONDS} s", f"{ours.seconds:.2f} s", ours.seconds <= FIRST_BYTE_SECONDS)
        rows.append(Row(f"The first byte of all.csv of {size} rows", ours, [], [soon]))
    return rows
