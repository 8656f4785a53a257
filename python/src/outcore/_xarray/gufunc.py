"""`xarray.apply_ufunc(..., dask="parallelized")`: a function of whole core axes, applied to blocks of the others."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from outcore import _dtypes
from outcore._blockwise import Blockwise, Result, block_for
from outcore._errors import UnsupportedError
from outcore._io import asarray


def apply(
    function: Callable[..., Any],
    signature: str,
    arguments: Sequence[Any],
    output_dtypes: Any = None,
    output_sizes: Mapping[str, int] | None = None,
    vectorize: bool | None = None,
    allow_rechunk: bool = True,  # a core axis is always whole
    meta: Any = None,
) -> Any:
    if getattr(getattr(function, "func", function), "__qualname__", "").startswith("Variable.quantile."):
        return function(*arguments)  # it is written for any array, and xarray comes here with it only if Dask is not installed
    takes, gives = ([re.findall(r"\w+", core) for core in re.findall(r"\(([^)]*)\)", side)] for side in signature.split("->"))
    inputs, sizes, loops = [asarray(argument) for argument in arguments], dict(output_sizes or {}), []
    for x, core in zip(inputs, takes, strict=True):
        loops.append(x.shape[: x.ndim - len(core)])
        sizes |= zip(core, x.shape[x.ndim - len(core) :], strict=True)
    loop = np.broadcast_shapes(*loops)
    inputs = [x[(None,) * (len(loop) - len(own))] for x, own in zip(inputs, loops, strict=True)]
    if vectorize:
        function = np.vectorize(function, signature=signature, otypes=output_dtypes)
    if output_dtypes is None and meta is not None:
        output_dtypes = [part.dtype for part in (meta if len(gives) > 1 else [meta])]
    if output_dtypes is None:
        output_dtypes = _tried_dtypes(function, [np.ones((1,) * len(loop) + x.shape[len(loop) :], x.dtype) for x in inputs], len(gives))
    dtypes = output_dtypes if isinstance(output_dtypes, list | tuple) else [output_dtypes]
    results = [Result(_dtypes.name_of(dtype), tuple(sizes[name] for name in core)) for dtype, core in zip(dtypes, gives, strict=True)]
    depth = (0,) * len(loop)
    outputs = Blockwise(function, loop, block_for(loop, depth, inputs, results), depth, results).lazily(inputs)
    return tuple(outputs) if len(outputs) > 1 else outputs[0]


def _tried_dtypes(function: Callable[..., Any], samples: Sequence[Any], count: int) -> list[Any]:
    try:
        with np.errstate(all="ignore"):
            returned = function(*samples)
    except Exception as error:
        raise UnsupportedError(
            "the function failed on ones, with which it was tried to find its result's dtype; give output_dtypes"
        ) from error
    return [np.asarray(part).dtype for part in (returned if count > 1 else [returned])]
