"""frames.py VIEW... prints, as JSON, the order ids or the error that each library gets from each view."""

import base64
import io
import json
import os
import sys
import urllib.parse
from collections.abc import Callable

import boto3
import pandas
import polars
import pyarrow.dataset
import pyarrow.fs
from boto3.s3.transfer import TransferConfig
from botocore.config import Config

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
LOGIN = {"Authorization": "Basic " + base64.b64encode(os.environ["FILES_LOGIN"].encode()).decode()}
POLARS = {"aws_endpoint_url": ENDPOINT, "aws_allow_http": "true", "max_retries": 0}
ARROW = pyarrow.fs.S3FileSystem(
    endpoint_override=ENDPOINT, request_timeout=120, retry_strategy=pyarrow.fs.AwsStandardS3RetryStrategy(max_attempts=1)
)
BOTO_DEFAULT = boto3.client("s3", endpoint_url=ENDPOINT)
BOTO_V4 = boto3.client("s3", endpoint_url=ENDPOINT, config=Config(signature_version="s3v4"))


def pandas_over_http(view: str) -> list[int]:
    url = os.environ["FILES_URL"] + urllib.parse.quote(view) + "/all.csv"
    return pandas.read_csv(url, storage_options=LOGIN)["order_id"].tolist()


def presigned(view: str, is_v4: bool) -> list[int]:
    parameters = {"Bucket": "bergfs", "Key": view + "/all.csv", "ResponseContentDisposition": 'attachment; filename="a b.csv"'}
    url = (BOTO_V4 if is_v4 else BOTO_DEFAULT).generate_presigned_url("get_object", Params=parameters)
    return pandas.read_csv(url)["order_id"].tolist()


def boto3_in_ranges(view: str) -> list[int]:
    contents = io.BytesIO()
    small_parts = TransferConfig(multipart_threshold=500, multipart_chunksize=500)
    BOTO_V4.download_fileobj("bergfs", view + "/all.csv", contents, Config=small_parts)
    contents.seek(0)
    return pandas.read_csv(contents)["order_id"].tolist()


def arrow(path: str, kind: str) -> list[int]:
    return pyarrow.dataset.dataset("bergfs/" + path, format=kind, filesystem=ARROW).to_table()["order_id"].to_pylist()


def collected(frame: polars.LazyFrame) -> list[int]:
    return frame.collect()["order_id"].to_list()


READERS: dict[str, Callable[[str], list[int]]] = {
    "pandas over HTTP": pandas_over_http,
    "boto3's default presigned URL": lambda view: presigned(view, is_v4=False),
    "a presigned URL of version 4": lambda view: presigned(view, is_v4=True),
    "boto3 in ranges": boto3_in_ranges,
    "pyarrow's Parquet": lambda view: arrow(view + "/parquet", "parquet"),
    "pyarrow's CSV": lambda view: arrow(view + "/all.csv", "csv"),
    "Polars' Parquet": lambda view: collected(
        polars.scan_parquet(f"s3://bergfs/{view}/parquet/", storage_options=POLARS, hive_partitioning=False)
    ),
    "Polars' CSV": lambda view: collected(polars.scan_csv(f"s3://bergfs/{view}/all.csv", storage_options=POLARS)),
}


def outcome(reader: Callable[[str], list[int]], view: str) -> dict[str, object]:
    try:
        return {"ids": reader(view)}
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


json.dump({view: {name: outcome(reader, view) for name, reader in READERS.items()} for view in sys.argv[1:]}, sys.stdout)
