"""Files written by each format's own library, and ours read back by it."""

import io
import itertools
import json
import os
import warnings
from pathlib import Path

import numcodecs
import numpy as np
import pyarrow as pa
import pyarrow.parquet
import safetensors.numpy
import zarr
from harness import Case
from zarr import codecs

RNG = np.random.default_rng(1)
VOLUME = RNG.integers(0, 50, (21, 34, 55)).cumsum(2).astype("u2")


class ZarrTest(Case):
    def write(self, x, **options):
        with warnings.catch_warnings(action="ignore"):
            zarr.create_array(self.path("x.zarr"), data=x, overwrite=True, **options)

    def test_blosc(self):
        noisy = np.tile(RNG.integers(0, 9, 20011), 30)
        for name, shuffle, dtype in itertools.product(("blosclz", "lz4", "lz4hc", "zlib", "zstd"), (0, 1, 2), ("u1", "f8")):
            with self.subTest(name=name, shuffle=shuffle, dtype=dtype):
                self.write(noisy.astype(dtype), chunks=(300001,), zarr_format=2, compressors=numcodecs.Blosc(name, 7, shuffle))
                self.assert_reads("x.zarr", noisy.astype(dtype))

    def test_layouts(self):
        turned, big = codecs.TransposeCodec(order=(2, 0, 1)), codecs.BytesCodec(endian="big")
        inner = codecs.ShardingCodec(chunk_shape=(2, 4, 5), codecs=[turned, big, codecs.ZstdCodec()], index_location="start")
        for options in (
            {"zarr_format": 2, "order": "F", "compressors": numcodecs.LZ4(), "chunk_key_encoding": {"name": "v2", "separator": "/"}},
            {"zarr_format": 2, "compressors": numcodecs.BZ2()},
            {"filters": [turned], "serializer": big, "compressors": None, "chunk_key_encoding": {"name": "default", "separator": "."}},
            {"compressors": [codecs.BloscCodec(), codecs.GzipCodec(), codecs.Crc32cCodec()], "chunk_key_encoding": {"name": "v2"}},
            {"shards": (16, 32, 20), "compressors": None},
            {"serializer": inner, "compressors": None},
            {"serializer": codecs.ShardingCodec(chunk_shape=(4, 8, 10), codecs=[inner]), "compressors": None},
        ):
            with self.subTest(options):
                x = np.where(np.arange(55) < 25, 7, VOLUME).astype("u2")
                self.write(x, chunks=(8, 16, 20), fill_value=7, **options)
                self.assert_reads("x.zarr", x[3:, ::-3, 1::2], "x[3:, ::-3, 1::2]")

    def test_fill_values_and_odd_shapes(self):
        for version, fill in itertools.product((2, 3), (np.float16("-inf"), np.uint64(2**64 - 1), np.complex64(1 - 2j), np.True_)):
            for shape in ((), (3,), (0, 2)):
                self.write(np.full(shape, fill), fill_value=fill, zarr_format=version)
                self.assert_reads("x.zarr", np.full(shape, fill))

    def test_groups(self):
        for version in (2, 3):
            root = zarr.open_group(self.path("g.zarr"), mode="w", zarr_format=version)
            root.create_array("a", data=VOLUME)
            root.create_group("deep").create_array("b", data=VOLUME[0])
            self.assert_reads("g.zarr:deep/b", VOLUME[0])
            self.assert_reads("g.zarr/deep", VOLUME[0])
            self.assert_refuses("g.zarr", "deep/b")
            self.assertEqual([k["key"] for k in json.loads(self.submit("info", "g.zarr", "--json"))["keys"]], ["a", "deep/b"])
            self.assertIn("not a Zarr array", self.submit("run", "1", "-o", "g.zarr", status=2))

    def test_chunks_larger_than_a_task(self):
        x = (np.arange(24_000_000) % 251).astype("u2").reshape(2000, -1)
        self.write(x, chunks=(1500, 12000))
        self.assert_reads("x.zarr", x.sum(0), "x.sum(0)")
        self.write(x, chunks=(2000, 7000))
        self.assert_refuses("x.zarr", "--memory")

    def test_large_chunks_of_noise_are_read_by_zarr(self) -> None:
        noise = RNG.integers(1000, 1064, (2500, 1001), "u2")
        noise[:70], noise[-200:] = 0, RNG.integers(0, 2**16, (200, 1001))
        np.save(self.path("x.npy"), noise)
        for chunk in ("2500,1001", "700,900"):
            self.submit("run", "x", "x=x.npy", "-o", "o.zarr", "--chunk", chunk, "--threads", "1")
            self.assert_same(zarr.open_array(self.path("o.zarr"), mode="r")[...], noise, chunk)
            self.assert_reads("o.zarr", noise)

    def test_numeric_filters(self):
        x = VOLUME.astype("f4") / 7
        for codec in (
            numcodecs.Delta("f4"),
            numcodecs.FixedScaleOffset(3, 10, "f4", "i4"),
            numcodecs.Quantize(2, "f4"),
            numcodecs.BitRound(9),
            numcodecs.AsType("f2", "f4"),
        ):
            self.write(x, zarr_format=2, filters=[codec])
            self.assert_reads("x.zarr", zarr.open_array(self.path("x.zarr"))[...])

    def test_what_cannot_be_read(self):
        self.write(VOLUME, zarr_format=2, compressors=numcodecs.LZMA())
        self.assert_refuses("x.zarr", "lzma")
        self.write(np.array(["a"]))
        self.assert_refuses("x.zarr", "dtype")
        self.write(VOLUME, chunks=VOLUME.shape)
        for data, word in ((VOLUME.tobytes() * 2, "expands"), (VOLUME.tobytes()[:-2], "truncated")):
            Path(self.path("x.zarr/c/0/0/0")).write_bytes(numcodecs.Zstd().encode(data))
            self.assert_refuses("x.zarr", word, status=1)


class TableTest(Case):
    def table(self):
        numbers = {t: RNG.integers(0, 100, 5000).astype(t) for t in ("i1", "u2", "u4", "u8", "f2", "f8")}
        numbers |= {"flag": numbers["i1"] > 50, "holes": np.where(numbers["i1"] > 80, np.nan, numbers["f8"])}
        text = [str(i) * 5 for i in range(5000)]
        others = {"text": text, "lists": [[1, 2]] * 5000, "kinds": pa.array(text).dictionary_encode(), "gaps": [1, None] * 2500}
        return numbers, pa.table(others | {name: pa.array(x, from_pandas=True) for name, x in numbers.items()})

    def check(self, path, numbers):
        for name, x in numbers.items():
            self.assert_reads(f"{path}:{name}", x[::-7], "x[::-7]")
        self.assert_reads(f"{path}:gaps", np.array([1, np.nan] * 2500))
        self.assert_reads(f"{path}:lists", np.array([[1, 2]] * 5000))
        for key, word in {"text": "strings", "flags": 'did you mean "flag"'}.items():
            self.assert_refuses(f"{path}:{key}", word)
        os.truncate(self.path(path), os.path.getsize(self.path(path)) - 100)
        self.assert_refuses(f"{path}:f8", "truncated")

    def test_parquet(self):
        numbers, table = self.table()
        for compression, version in (("snappy", "1.0"), ("zstd", "2.0"), ("none", "2.0"), ("lz4", "1.0")):
            options = {"compression": compression, "data_page_version": version, "use_dictionary": compression != "none"}
            pa.parquet.write_table(table, self.path("t.parquet"), row_group_size=1700, data_page_size=500, **options)
            self.check("t.parquet", numbers)

    def test_arrow(self):
        numbers, table = self.table()
        table = table.add_column(0, "views", table["text"].cast(pa.string_view()))
        for new, compression in ((pa.ipc.new_file, None), (pa.ipc.new_file, "zstd"), (pa.ipc.new_stream, "lz4")):
            with new(self.path("t.arrow"), table.schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
                writer.write_table(table, max_chunksize=1701)
            self.check("t.arrow", numbers)

    def test_permuted_tensors(self):
        """The reference is Arrow's specification, as pyarrow's own conversions to and from NumPy disagree on cycles."""
        stored = VOLUME.reshape(21, 2, 17, 55)
        rows = pa.FixedSizeListArray.from_arrays(stored.ravel(), stored[0].size)
        for order in ([2, 0, 1], [1, 2, 0], [0, 2, 1]):
            kind = pa.fixed_shape_tensor(rows.type.value_type, stored.shape[1:], permutation=order)
            table = pa.table({"t": pa.ExtensionArray.from_storage(kind, rows)})
            with pa.ipc.new_file(self.path("t.feather"), table.schema) as writer:
                writer.write_table(table)
            self.assert_reads("t.feather", stored.transpose(0, *(axis + 1 for axis in order)))


class ArrayTest(Case):
    def test_large_deflated_member(self):
        x = np.asfortranarray((np.arange(12_000_000) % 251).astype(">i4").reshape(3000, -1))
        np.savez_compressed(self.path("x.npz"), x=x)
        self.assert_reads("x.npz", x[::-5], "x[::-5]")

    def test_patterns_join_in_natural_order(self):
        for i in range(150):
            np.save(self.path(f"part-{i}.npy"), np.full((i % 3, 2), i))
        self.assert_reads("part-*.npy", np.concatenate([np.full((i % 3, 2), i) for i in range(150)]))
        np.save(self.path("part-7.npy"), np.zeros(2))
        self.assert_refuses("part-*.npy", "part-7.npy")

    def test_outputs(self):
        def column(path):
            values = pa.ipc.open_file(path).read_all()[0].combine_chunks()
            return values.to_numpy_ndarray() if hasattr(values, "to_numpy_ndarray") else values.to_numpy(zero_copy_only=False)

        readers = {
            "o.zarr": lambda p: zarr.open_array(p, mode="r")[...],
            "o.safetensors": lambda p: safetensors.numpy.load_file(p)["tensor"],
            "o.arrow": column,
        }
        for x in (VOLUME, VOLUME[0, 0].astype("f2"), VOLUME[0, 0] > 500, VOLUME[0, :0]):
            np.save(self.path("x.npy"), x)
            self.submit("run", "x", "x=x.npy", "--chunk", "8,9,10", *(f"--output={name}" for name in [*readers, "o.npy"]))
            for name, read in readers.items():
                self.assert_same(read(self.path(name)), x, name)
                self.assert_reads(name, x)
            np.save(saved := io.BytesIO(), x)
            self.assertEqual(Path(self.path("o.npy")).read_bytes(), saved.getvalue())


class StoreTest(Case):
    def test_pyarrow_reads_blocks_as_docs_format_md_describes(self):
        np.save(self.path("x.npy"), VOLUME)
        self.submit("import", "x.npy", "@x", "--chunk", "8,34,55")
        (log,) = self.folder.glob("store/tensors/*/0/*.vlog")
        blocks = {number: pa.ipc.open_stream(value).read_all()[0].chunk(0) for number, value in log_entries(log.read_bytes())}
        self.assert_same(np.concatenate([blocks[n].to_numpy_ndarray()[0] for n in range(3)]), VOLUME, "blocks")


def log_entries(data):
    log = io.BytesIO(data[20:])

    def varint():
        byte = log.read(1)[0]
        return byte if byte < 128 else byte - 128 + (varint() << 7)

    while log.read(2):
        key_length, value_length, _ = varint(), varint(), varint()
        yield int.from_bytes(log.read(key_length)[:8], "big"), log.read(value_length)
        log.read(4)
