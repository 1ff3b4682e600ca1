"""s3client.py LIBRARY PATHS [DIR] downloads files into DIR, or else prints directories as JSON."""

import json
import os
import sys
from pathlib import Path

BUCKET = "bergfs"


class Boto3:
    def __init__(self) -> None:
        import boto3

        self.client = boto3.client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"])

    def read(self, path: str) -> bytes | None:
        try:
            return self.client.get_object(Bucket=BUCKET, Key=path)["Body"].read()
        except self.client.exceptions.NoSuchKey:
            return None

    def names(self, path: str) -> list[str]:
        pages = self.client.get_paginator("list_objects_v2").paginate(
            Bucket=BUCKET, Prefix=path + "/", Delimiter="/", PaginationConfig={"PageSize": 5}
        )
        keys = []
        for page in pages:
            keys += [entry["Key"] for entry in page.get("Contents", [])]
            keys += [entry["Prefix"] for entry in page.get("CommonPrefixes", [])]
        return [key.removeprefix(path + "/") for key in keys]


class PyArrow:
    def __init__(self) -> None:
        from pyarrow import fs

        self.fs = fs
        self.store = fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], request_timeout=120)

    def read(self, path: str) -> bytes | None:
        try:
            with self.store.open_input_file(f"{BUCKET}/{path}") as file:
                return file.read()
        except FileNotFoundError:
            return None

    def names(self, path: str) -> list[str]:
        # To pyarrow, a directory with no keys in it is missing.
        entries = self.store.get_file_info(self.fs.FileSelector(f"{BUCKET}/{path}", allow_not_found=True))
        return [entry.base_name + ("" if entry.is_file else "/") for entry in entries]


def main() -> None:
    library, paths_file, *into = sys.argv[1:]
    client = Boto3() if library == "boto3" else PyArrow()
    paths = Path(paths_file).read_text().splitlines()
    if not into:
        json.dump([client.names(path) for path in paths], sys.stdout)
        return
    for number, path in enumerate(paths):
        contents = client.read(path)
        if contents is not None:
            Path(into[0], str(number)).write_bytes(contents)


main()
