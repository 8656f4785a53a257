"""TIFF files that tifffile writes, and ours read back by it."""

import itertools

import numpy as np
import tifffile
from harness import Case

RNG = np.random.default_rng(1)
STACK = RNG.integers(0, 50, (6, 70, 90)).cumsum(2).astype("u2")


class TIFFTest(Case):
    def check(self, x, name="x.tif", **options):
        with self.subTest(shape=x.shape, dtype=x.dtype, **options):
            tifffile.imwrite(self.path(name), x, **{"photometric": "minisblack"} | options)
            self.assert_reads(name, tifffile.imread(self.path(name))[::-1], "x[::-1]")

    def test_codings(self):
        layouts = itertools.cycle(({"rowsperstrip": 16}, {"tile": (32, 48), "bigtiff": True}, {"byteorder": ">"}))
        for compression, dtype in itertools.product((None, "lzw", "zlib", "zstd", "packbits"), ("u1", "i2", "f4", "f8")):
            self.check(STACK.astype(dtype), compression=compression, predictor=compression is not None, **next(layouts))
        for planar, dtype in itertools.product(("contig", "separate"), ("u2", "f2")):
            x = STACK.reshape(2, 3, 70, 90).astype(dtype)
            x = np.moveaxis(x, 1, -1) if planar == "contig" else x
            self.check(x, photometric="rgb", planarconfig=planar, compression="lzw", predictor=True, tile=(16, 16))
        self.check(STACK % 3 == 0)
        self.check(STACK * (1 - 2j), byteorder=">")

    def test_shapes(self):
        for shape in ((1, 90), (1, 70, 90), (2, 1, 3, 70, 90, 1), (5, 1), (3, 1, 7)):
            for options in ({}, {"compression": "zlib"}, {"metadata": None}):
                self.check(np.resize(STACK, shape), **options)
        five = STACK.reshape(1, 3, 2, 70, 90)
        self.check(five, imagej=True)
        self.check(five, imagej=True, compression="zlib")
        self.check(np.resize(STACK, (4, 9, 8, 3)).astype("u1"), imagej=True, photometric="rgb")
        self.check(five, "x.ome.tif", metadata={"axes": "CTZYX"})
        self.check(five[0], "x.ome.tif", metadata={"axes": "HZYX"})
        self.check(np.resize(STACK, (4, 3, 9, 8)), "x.ome.tif", photometric="rgb", planarconfig="separate")

    def test_series_and_levels(self):
        with tifffile.TiffWriter(self.path("x.ome.tif")) as file:
            file.write(STACK, subifds=1, tile=(32, 32))
            file.write(STACK[:, ::2, ::2], subfiletype=1, tile=(32, 32))
            file.write(STACK[0].astype("f4"))
        for key, want in {"": STACK, ":0.1": STACK[:, ::2, ::2], ":1": STACK[0].astype("f4")}.items():
            self.assert_reads("x.ome.tif" + key, want)

    def test_slices_and_stacks_in_a_pattern(self):
        for i, part in enumerate((STACK[:2], STACK[2:5], STACK[5])):
            tifffile.imwrite(self.path(f"part-{i}.tif"), part, imagej=True, metadata={"axes": "ZYX"[-part.ndim :]})
        self.assert_reads("part-*.tif", STACK)
        for i, plane in enumerate(STACK):
            tifffile.imwrite(self.path(f"slice-{i * 5}.tif"), plane, compression=("lzw", None)[i % 2], rowsperstrip=9 + i)
        self.assert_reads("slice-*.tif", STACK.max(0), "x.max(0)")

    def test_writing(self):
        colours = np.resize(STACK, (2, 9, 8, 4))
        for x in (STACK, STACK % 3 == 0, STACK.reshape(2, 3, 70, 90) / 3, STACK[0, 0].astype("c8"), colours, np.array(7, "i1")):
            np.save(self.path("x.npy"), x)
            self.submit("run", "x", "x=x.npy", "-o", "out.tif")
            with tifffile.TiffFile(self.path("out.tif")) as file:
                self.assertTrue(file.is_bigtiff)
                self.assert_same(file.asarray(), x, x.shape)
                self.assert_same(np.ravel([page.asarray() for page in file.pages]), x.ravel(), x.shape)
        tifffile.imwrite(self.path("x.tif"), STACK, imagej=True, metadata={"axes": "TYX"})
        self.submit("run", "x[1:]", "x=x.tif", "-o", "out.tif")
        with tifffile.TiffFile(self.path("out.tif")) as file:
            self.assertEqual(file.series[0].axes, "TYX")
