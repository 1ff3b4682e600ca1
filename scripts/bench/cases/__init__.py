"""The cases. The docstring of each is its method, and goes into the report."""

from collections.abc import Callable

from cases import budget, diffs, history, listings, many_files, reads, rows, serving, shapes, sizes, streaming
from measure import Row
from workspace import Workspace

CASES: dict[str, Callable[[Workspace], list[Row]]] = {
    "find": listings.find,
    "find-large": listings.find_large,
    "partition": listings.partition,
    "partition-by-name": many_files.partition_by_name,
    "entry-list": many_files.entry_list,
    "history": listings.history,
    "read-local": reads.local,
    "read-user": reads.as_user,
    "read-remote": reads.remote,
    "find-remote": listings.find_remote,
    "csv-remote": rows.remote,
    "csv": rows.plain,
    "csv-deletes": rows.deletes,
    "csv-commit": rows.after_commit,
    "csv-stat": sizes.stat,
    "sparse-ls": sizes.sparse,
    "parts-ls": sizes.distant_parts,
    "select": shapes.select,
    "pipes": shapes.pipes,
    "gzip": shapes.gzipped,
    "order": shapes.order,
    "count": shapes.count,
    "diff-commit": diffs.one_commit,
    "diff-large": diffs.large,
    "diff-polling": streaming.polling,
    "upsert-changelog": streaming.upsert_changelog,
    "upsert-one-key": streaming.one_key_upserts,
    "upsert-names": streaming.part_names,
    "equality-keys": streaming.equality_keys,
    "blame": history.blame,
    "search": history.search,
    "diff-tables": history.two_tables,
    "serve-read": serving.read,
    "serve-list": serving.listing,
    "first-byte": serving.first_byte,
    "documents": budget.documents,
    "bombs": budget.bombs,
    "wide": budget.wide,
    "starve": budget.starve,
}
