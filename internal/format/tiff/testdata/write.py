"""Writes the files here with tifffile. The elements of each count up from 0, unless it says otherwise."""

import math
from typing import Any

import numpy as np
import tifffile


def counting(dtype: str, *shape: int) -> np.ndarray:
    return np.arange(math.prod(shape)).astype(dtype).reshape(shape)


def write(name: str, x: np.ndarray, **options: Any) -> None:
    tifffile.imwrite(f"{name}.tif", x, **{"photometric": "minisblack"} | options)


stack = counting("u2", 3, 5, 7)
write("plain", stack)
write("lzw", stack, compression="lzw", predictor=True, rowsperstrip=2, byteorder=">")
write("deflate-tiles", counting("f4", 2, 17, 18), compression="zlib", predictor=True, tile=(16, 16), bigtiff=True)
write("packbits-planar", counting("u1", 2, 3, 5, 7), compression="packbits", photometric="rgb", planarconfig="separate", rowsperstrip=3)
write("zstd-rgb", counting("u2", 5, 7, 3), compression="zstd", predictor=True, photometric="rgb")
write("volume", counting("u1", 3, 5, 7), volumetric=True, tile=(2, 16, 16), compression="zlib")
write("twelve-bits", stack, bitspersample=12)
write("imagej", counting("u2", 2, 3, 5, 7), imagej=True, metadata={"axes": "TCYX"}, byteorder=">", truncate=True)
write("stack.ome", counting("i2", 2, 3, 5, 7), metadata={"axes": "ZTYX"}, compression="zlib")
write("noise", np.random.default_rng(1).integers(0, 4, (150, 200)).astype("u1") ** 2, compression="lzw")  # fills LZW's table

with tifffile.TiffWriter("series.tif") as file:  # pages with their directories between them, a pyramid, and another series
    for plane in counting("u1", 3, 4, 6):
        file.write(plane, metadata=None, rowsperstrip=3)
    for plane in counting("u1", 3, 2, 3):
        file.write(plane, metadata=None)
    file.write(counting("f8", 1, 2), metadata=None)

with tifffile.TiffWriter("sparse.tif") as file:  # ones, and a tile that was never written
    tiles = iter([np.ones((16, 16), "i2"), None])
    file.write(tiles, shape=(1, 17), dtype="i2", tile=(16, 16), compression="zlib", extratags=[(42113, "s", 0, "-9")])

XML = """<OME UUID="{}"><Image><Pixels DimensionOrder="XYZCT" SizeX="7" SizeY="5" SizeZ="3" SizeC="1" SizeT="1">
<TiffData FirstZ="0" IFD="0" PlaneCount="2"><UUID FileName="part-a.ome.tif">a</UUID></TiffData>
<TiffData FirstZ="2" IFD="0"><UUID FileName="part-b.ome.tif">b</UUID></TiffData></Pixels></Image></OME>"""
for name, part in {"a": stack[:2], "b": stack[2]}.items():
    write(f"part-{name}.ome", part, description=XML.format(name), metadata=None, ome=False)
