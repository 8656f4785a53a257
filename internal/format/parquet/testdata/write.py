"""Writes the files here, which have what Arrow's Go writer lacks. Each column is arange(300) % 70."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet

x = np.arange(300) % 70
table = pa.table({"dictionary": x.astype("i4"), "split": x.astype("f4"), "prefixes": x.astype("f2")})
for version in "12":
    pa.parquet.write_table(
        table,
        f"checksums-{version}.parquet",
        data_page_version=f"{version}.0",
        compression="none" if version == "1" else "lz4",
        use_dictionary=["dictionary"],
        column_encoding={"split": "BYTE_STREAM_SPLIT", "prefixes": "DELTA_BYTE_ARRAY"},
        write_page_checksum=True,
        store_schema=False,
    )
