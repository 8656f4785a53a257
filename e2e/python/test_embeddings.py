"""Parquet embeddings, archives and checkpoints, as their own libraries write them and read them back."""

import itertools
import json

import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import Case

RNG = np.random.default_rng(1)
ROWS = RNG.standard_normal((30000, 48)).astype("f4")


def values(column):
    """Returns a column of lists of one length as an array."""
    column, shape = column.combine_chunks(), [len(column)]
    while column.type.num_fields:
        shape.append(len(column[0]))
        column = column.flatten()
    return column.to_numpy(zero_copy_only=False).reshape(shape)


class ParquetTest(Case):
    def test_lists(self):
        fixed = pa.FixedSizeListArray.from_arrays(ROWS.ravel(), 48)
        kinds = itertools.cycle((fixed, fixed.cast(pa.list_(pa.float32())), fixed.cast(pa.large_list(pa.float32()))))
        for options in (
            {"row_group_size": 7000},
            {"compression": "lz4", "data_page_size": 1 << 30, "max_rows_per_page": 1 << 30, "use_dictionary": False},
            {"compression": "zstd", "use_byte_stream_split": True, "use_dictionary": False, "data_page_version": "2.0"},
            {"use_compliant_nested_type": False, "store_schema": False},
        ):
            pq.write_table(pa.table({"v": next(kinds)}), self.path("x.parquet"), **options)
            self.assert_reads("x.parquet", ROWS[::-3, 5:], "x[::-3, 5:]")

    def test_a_folder(self):
        table = pa.table({"day": np.arange(len(ROWS)) % 12, "v": pa.FixedSizeListArray.from_arrays(ROWS.ravel(), 48)})
        pq.write_to_dataset(table, self.path("t.parquet"), partition_cols=["day"])
        pq.write_table(table.select(["v"])[:0], self.path("t.parquet/empty.parquet"), store_schema=False)
        self.assert_reads("t.parquet:v", values(pq.read_table(self.path("t.parquet"), schema=table.schema)["v"]))

    def test_writing(self):
        for dtype, shape in zip(("?", "i1", "u2", "u4", "u8", "f2", "f8"), itertools.cycle(((-1,), (-1, 48), (-1, 1, 2, 3))), strict=False):
            x = (ROWS[:9000] * 40).astype("i8").astype(dtype, casting="unsafe").reshape(shape)
            np.save(self.path("x.npy"), x)
            self.submit("run", "x", "x=x.npy", "-o", "out.parquet")
            self.assert_same(values(pq.read_table(self.path("out.parquet"), page_checksum_verification=True)["tensor"]), x, dtype)

    def test_the_other_columns_stay(self):
        n = len(ROWS)
        text = pa.array([f"row {i % 1000}" for i in range(n)])
        old = pa.table(
            {"v": np.arange(n), "text": text, "kind": text.dictionary_encode(), "when": pa.array(np.arange(n), pa.timestamp("s", "UTC"))}
        )
        options = {"row_group_size": 7000, "write_page_index": True, "compression": "zstd", "bloom_filter_options": {"text": {"ndv": 1000}}}
        pq.write_table(old.replace_schema_metadata({"by": "me"}), self.path("t.parquet"), **options)
        old = pq.read_table(self.path("t.parquet"))
        np.save(self.path("x.npy"), ROWS)
        self.submit("run", "a = x; b = x[:, 0] > 0", "x=x.npy", "-o", "a=t.parquet:v", "-o", "b=t.parquet:new")
        new = pq.read_table(self.path("t.parquet"))
        self.assertEqual((new.column_names, new.schema.metadata), (["v", "text", "kind", "when", "new"], {b"by": b"me"}))
        self.assertTrue(new.select([1, 2, 3]).equals(old.select([1, 2, 3])))
        self.assertEqual(new["v"].type.list_size, 48)
        self.assert_same(values(new["v"]), ROWS, "v")
        self.assert_same(values(new["new"]), ROWS[:, 0] > 0, "new")
        chunk = pq.read_metadata(self.path("t.parquet")).row_group(1).column(1)
        self.assertTrue(chunk.has_offset_index and chunk.has_column_index and chunk.statistics.has_min_max)


class ArchiveTest(Case):
    def test_the_other_members_stay(self):
        np.savez_compressed(self.path("x.npz"), a=ROWS[:99], b=ROWS[0], names=np.array(["p", "q"]))
        self.submit("run", "p = x.T; q = x.sum() > 0", "x=x.npz:a", "-o", "p=x.npz:b", "-o", "q=x.npz:c")
        with np.load(self.path("x.npz")) as archive:
            self.assertEqual(archive.files, ["a", "b", "names", "c"])
            for key, want in {"a": ROWS[:99], "b": ROWS[:99].T, "names": ["p", "q"], "c": ROWS[:99].sum() > 0}.items():
                self.assert_same(archive[key], want, key)


class CheckpointTest(Case):
    def test_every_float8(self):
        codes = np.resize(np.arange(256, dtype="u1"), (300, 256))
        names = {"E4M3": "e4m3fn", "E5M2": "e5m2", "E4M3FNUZ": "e4m3fnuz", "E5M2FNUZ": "e5m2fnuz", "E8M0": "e8m0fnu"}
        for name, dtype in names.items():
            header = json.dumps({"w": {"dtype": f"F8_{name}", "shape": codes.shape, "data_offsets": [0, codes.size]}}).encode()
            (self.folder / "x.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + codes.tobytes())
            self.assert_reads("x.safetensors", codes.view(getattr(ml_dtypes, f"float8_{dtype}")).astype("f4").T, "x.T")
