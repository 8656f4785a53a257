"""Writes arrays into the targets that `to_zarr` and `to_netcdf` have made for them."""

import base64
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from outcore import _array, _chunks, _jobs, _progress, _regions
from outcore._array import Array
from outcore._chunks import Shape


def write(sources: Sequence[Array], targets: Sequence[Any], regions: Sequence[Any]) -> None:
    """One job writes the whole Zarr arrays that the service can. All else passes through this process, a block at a time."""
    session, values = _array.in_graph(sources)
    outputs = {i: _jobs.Output(values[i], *place) for i, target in enumerate(targets) if (place := _destination(sources[i], target))}
    rest = list(range(len(sources)))
    with suppress(PermissionError):  # a cluster that does not share the folder
        if outputs:
            _jobs.run(session, list(outputs.values()))
        rest = [i for i in rest if i not in outputs]
    if rest:
        blocks = [_block(sources[i], targets[i]) for i in rest]
        for i, x, block in zip(rest, _regions.readable([sources[i] for i in rest], blocks), blocks, strict=True):
            _copy(x, targets[i], regions[i], block)


def _destination(x: Array, target: Any) -> tuple[str, Shape, dict[str, Any]] | None:
    """Returns the place, the chunk and the options with which a job replaces a local Zarr array by an equal one, if it can."""
    store = getattr(target, "store", None)
    if type(store).__name__ != "LocalStore" or (target.shape, target.dtype) != (x.shape, x.dtype) or not x.ndim or target.filters:
        return None
    metadata, attributes = target.metadata, dict(target.attrs)
    version, codec = metadata.zarr_format, _codec(target)
    if codec is None or getattr(metadata, "order", "C") != "C":
        return None
    description = {
        "dimensions": attributes.pop("_ARRAY_DIMENSIONS") if version == 2 else metadata.dimension_names,
        "attributes": attributes,
    }
    try:
        json.dumps(attributes, allow_nan=False)
    except ValueError:
        return None
    fill = target.fill_value
    if fill is not None and (version == 2 or "_FillValue" in attributes and np.isnan(fill)):
        attributes.pop("_FillValue", None)
        description["fill_value"] = base64.b64encode(np.array(fill, x.dtype).tobytes()).decode()
    elif version == 3 and fill != 0:
        return None
    options = {"zarr": {"version": version, "codec": codec, "shard": target.shards}, "description": description}
    return f"{store.root.absolute()}:{target.path}", target.chunks, options  # type: ignore[union-attr]


def _codec(target: Any) -> str | None:
    """Returns the service's name for an array's compression, if it has that."""
    if target.metadata.zarr_format == 3 and target.serializer.to_dict()["name"] != "bytes" or len(target.compressors) > 1:
        return None
    if not target.compressors:
        return "none"
    (compressor,) = target.compressors
    document = compressor.get_config() if target.metadata.zarr_format == 2 else compressor.to_dict()
    name, settings = document.get("id") or document["name"], document.get("configuration", document)
    if name in ("zstd", "gzip") and settings["level"] >= 0:
        return f"{name}:{settings['level']}" if settings["level"] else {"zstd": "zstd"}.get(name)
    return (
        {"lz4": "blosc-lz4", "zstd": f"blosc:{settings['clevel']}"}.get(settings["cname"])
        if name == "blosc" and settings["clevel"]
        else None
    )


def _block(x: Array, target: Any) -> Shape:
    grain = getattr(target, "shards", None) or getattr(target, "chunks", None)
    return _chunks.fit(x.shape, _regions.BLOCK_BYTES // x.itemsize, grain or (x.chunksize if x._origin else None))


def _copy(x: Array, target: Any, region: Any, block: Shape) -> None:
    starts = [(s.start or 0) for s in region] if region else [0] * x.ndim
    count = _chunks.count(x.shape, block)
    parts = _regions.read_ahead(partial(_regions.read, x), _chunks.regions(x.shape, block), 1)
    with _progress.reporting() as report:
        for done, (place, part) in enumerate(zip(_chunks.regions(x.shape, block), parts, strict=True), 1):
            target[tuple(slice(start + s.start, start + s.stop) for start, s in zip(starts, place, strict=True)) or ...] = part
            report({"name": "write", "fraction": done / count, "tasks_done": done, "tasks": count})
