"""commit.py KEY FROM TO prints a file that pyarrow reads in two ranges, and renames FROM to TO in between."""

import os
import sys

import pyarrow.fs

key, staged, committed = sys.argv[1:]
store = pyarrow.fs.S3FileSystem(endpoint_override=os.environ["AWS_ENDPOINT_URL"], request_timeout=120)
with store.open_input_file("bergfs/" + key) as file:
    start = file.read(100)
    os.rename(staged, committed)
    sys.stdout.buffer.write(start + file.read())
