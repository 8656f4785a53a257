"""Writes the HDF5 files of the tests: "samples FOLDER" those that are kept, and "large FOLDER" the others."""

import ctypes
import importlib
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

h5py = importlib.import_module("h5py")
BZIP2, BLOSC, ZSTD = 307, 32001, 32015
rng = np.random.default_rng(0)


def counting(*shape: int, dtype: str = "i2") -> Any:
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def library(function: str, handle: Any, *args: int) -> None:
    """Calls a function of the HDF5 library that h5py does not offer."""
    assert getattr(ctypes.CDLL(h5py.h5p.__file__), function)(ctypes.c_int64(handle.id), *args) >= 0


def properties() -> Any:
    return h5py.h5p.create(h5py.h5p.DATASET_CREATE)


def types(file: Any) -> None:
    for dtype in ("i1", "<u2", ">i4", ">u8", "f2", ">f4", "f8", "c8", ">c16", "?"):
        file[dtype.strip("<>")] = counting(2, 3, dtype=dtype)
    file["scalar"], file["empty"], file["null"] = 2.5, counting(0, 3), h5py.Empty("f4")
    file.create_dataset("enum", data=[1, 7], dtype=h5py.enum_dtype({"red": 1, "green": 7}, "u1"))
    file.create_dataset("arrays", (5,), np.dtype((">f4", (2, 3))), chunks=(2,))[:3] = counting(3, 2, 3)
    file["type"] = np.dtype("u4")
    file.create_dataset("named", data=[1, 2], dtype=file["type"])
    file["records"] = np.zeros(2, [("a", "i4"), ("b", "f8", 2)])
    file["fixed"] = np.array([[b"ab", b""], [b"abc", b"d"]])
    file.create_dataset("variable", data=["one", "", "zwölf"], dtype=h5py.string_dtype(), compression="gzip", shuffle=True)


def layouts(file: Any) -> None:
    x = counting(7, 9)
    compact, early, edges = properties(), properties(), properties()
    compact.set_layout(h5py.h5d.COMPACT)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    edges.set_chunk((4, 4))
    library("H5Pset_chunk_opts", edges, 2)
    file.create_dataset("compact", data=x, dcpl=compact)
    file.create_dataset("unwritten", (3, 4), ">f4", fillvalue=-1.5)
    file.create_dataset("no-chunks", (3, 4), "i2", chunks=(2, 2), fillvalue=9)
    file.create_dataset("single", data=x, chunks=x.shape)
    file.create_dataset("single-gzip", data=x, chunks=x.shape, compression="gzip")
    file.create_dataset("implicit", data=x, chunks=(2, 4), maxshape=(9, 20), dcpl=early)
    file.create_dataset("fixed", data=x, chunks=(2, 4), maxshape=(9, 20), compression="gzip")
    file.create_dataset("extensible", data=counting(3, 100), chunks=(1, 1), maxshape=(5, None))
    file.create_dataset("b-tree", data=counting(12, 12), chunks=(1, 1), maxshape=(None, None))
    file.create_dataset("b-tree-gzip", data=x, chunks=(2, 4), maxshape=(None, None), compression="gzip")
    file.create_dataset("sparse", (2100,), ">i2", chunks=(1,), fillvalue=-3)[[5, 2090]] = 1, 2
    if file.libver[0] != "earliest":
        file.create_dataset("plain-edges", data=x, chunks=(4, 4), compression="gzip", dcpl=edges)


def filters(file: Any, x: Any, chunks: tuple[int, ...]) -> None:
    file.create_dataset("all", data=x, chunks=chunks, compression="gzip", shuffle=True, fletcher32=True)
    file.create_dataset("fletcher32", data=x.astype("u1"), chunks=chunks, fletcher32=True)
    file.create_dataset("lzf", data=x // 9, chunks=chunks, compression="lzf", shuffle=True)
    file.create_dataset("skipped", data=rng.integers(0, 2**31, x.shape), chunks=chunks, compression="lzf", dtype="i4")
    file.create_dataset("zstd", data=x, chunks=chunks, compression=ZSTD, compression_opts=(3,))
    file.create_dataset("bzip2", data=x, chunks=chunks, compression=BZIP2, compression_opts=(1,))
    file.create_dataset("blosc", data=x // 9, chunks=chunks, compression=BLOSC, compression_opts=(0, 0, 0, 0, 5, 1, 1))


def groups(file: Any, members: int, attributes: int, name: str = "") -> None:
    many = file.create_group("deep/many")
    many["first"] = counting(2)
    for i in range(members):
        many[f"{name}member-{i}"] = many["first"]
    file["soft"], file["deep/relative"] = h5py.SoftLink("/deep/many"), h5py.SoftLink("many/first")
    file["dangling"], file["deep/up"] = h5py.SoftLink("/nowhere"), file["/"]
    file.attrs.update(title="größe", numbers=counting(2, 2, dtype=">f4"), flag=True, words=["a", "bc"], fixed=np.bytes_("abc"))
    file.attrs.update(nan=np.nan, large=np.uint64(2**64 - 1), none=counting(0), record=np.zeros(1, "i4,i4"))
    x = file.create_dataset("deep/x", data=counting(2, 3, 4))
    x.attrs.update({f"a{i}": i / 8 for i in range(attributes)}, long=counting(1100, dtype="i4") // 1000)
    file["time"] = [10, 20]
    file["time"].make_scale("the time")
    x.dims[0].attach_scale(file["time"])
    x.dims[2].label = "column"


def unusual(name: str, libver: int, share: bool) -> Any:
    """Returns a file with short addresses, and with either shared messages or a superblock of version 1."""
    creation, access = h5py.h5p.create(h5py.h5p.FILE_CREATE), h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    creation.set_sizes(4, 4)
    access.set_libver_bounds(libver, h5py.h5f.LIBVER_LATEST)
    if share:
        library("H5Pset_shared_mesg_nindexes", creation, 1)
        library("H5Pset_shared_mesg_index", creation, 0, 0x182A, 1)
    else:
        library("H5Pset_istore_k", creation, 2)
    return h5py.File(h5py.h5f.create(name.encode(), fcpl=creation, fapl=access))


def refused(file: Any) -> None:
    x = counting(4, 4)
    file.create_dataset("scaleoffset", data=x, scaleoffset=0)
    file.create_dataset("external", x.shape, x.dtype, external=[("elements.bin", 0, x.nbytes)])
    file["fine"], file["long"], file["circle"] = x, x.astype(np.longdouble), h5py.SoftLink("/circle")
    file["away"] = h5py.ExternalLink("other.h5", "/x")
    virtual = h5py.VirtualLayout(x.shape, x.dtype)
    virtual[:] = h5py.VirtualSource(file["fine"])
    file.create_virtual_dataset("virtual", virtual)


def samples() -> None:
    for libver in ("earliest", "latest"):
        with h5py.File(f"types-{libver}.h5", "w", libver=libver, userblock_size=1024) as file:
            types(file)
        with h5py.File(f"layouts-{libver}.h5", "w", libver=libver) as file:
            layouts(file)
        with h5py.File(f"groups-{libver}.h5", "w", libver=libver) as file:
            groups(file, 280, 12)
    with h5py.File("filters.h5", "w", libver="v108", track_order=True) as file:
        filters(file, counting(21, 33, dtype="i4"), (11, 19))
    for name, libver, share in (("short.h5", h5py.h5f.LIBVER_EARLIEST, False), ("shared.h5", h5py.h5f.LIBVER_V18, True)):
        with unusual(name, libver, share) as file:
            for key, count in (("a", 2), ("b", 2), ("c", 10)):
                x = file.create_dataset(key, data=counting(5, 6), chunks=(2, 2), compression="gzip", fillvalue=4)
                x.attrs.update({f"a{i}": f"text {i}" for i in range(count)})
    with h5py.File("../refused.h5", "w", libver="latest") as file:
        refused(file)


def large() -> None:
    for libver in ("earliest", "latest"):
        with h5py.File(f"{libver}.h5", "w", libver=libver) as file:
            groups(file, 6000, 1000, "a long name " * 10)
            for i, most in enumerate((None, (None, 90), (80, None), (None, None))):
                file.create_dataset(f"index-{i}", data=counting(80, 90), chunks=(1, 1), maxshape=most, fletcher32=i % 2)
            paged = file.create_dataset("paged", (140_000,), "i2", chunks=(1,), maxshape=(None,), fillvalue=7)
            paged[::1511] = counting(93)
    with h5py.File("filters.h5", "w") as file:
        filters(file, rng.normal(0, 50, (601, 601)).cumsum(axis=1).astype("i4"), (599, 501))


if __name__ == "__main__":
    Path(sys.argv[2]).mkdir(exist_ok=True)
    os.chdir(sys.argv[2])
    {"samples": samples, "large": large}[sys.argv[1]]()
