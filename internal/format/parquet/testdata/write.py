"""Writes the files here, which have what Arrow's Go writer lacks."""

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

# Two rows in two row groups, with indexes and a schema of Arrow's.
columns = {
    "text": ["a", "b"],
    "record": [{"x": 0, "y": "c"}, {"x": 1, "y": "d"}],
    "lists": pa.array([[[0, 1], [2, 3], [4, 5]], [[6, 7], [8, 9], [10, 11]]], pa.list_(pa.list_(pa.int16()))),
    "gaps": [None, 7],
    "ragged": [[1.0], [2.0, 3.0]],
    "absent": [[1.0], None],
}
pa.parquet.write_table(pa.table(columns, metadata={"by": "me"}), "table.parquet", row_group_size=1, write_page_index=True)
