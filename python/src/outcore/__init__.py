"""NumPy and xarray for arrays larger than memory, inside a hard memory budget.

    import outcore as oc

    x = oc.open("volume.h5:raw")
    y = oc.ndimage.gaussian_filter(x, 2)[::2]
    oc.save("smooth.zarr", y)
    low, high = oc.compute(y.min(), y.max())

Arrays are lazy. This module is their namespace in the array API standard, and NumPy's own functions take them too. The first
use starts the service that computes them, as a child of this process; `configure` sets its budget, or names a cluster.
"""

from importlib.util import find_spec as _find_spec

from numpy import bool as bool
from numpy import bool_ as bool_
from numpy import complex64 as complex64
from numpy import complex128 as complex128
from numpy import e as e
from numpy import float16 as float16
from numpy import float32 as float32
from numpy import float64 as float64
from numpy import inf as inf
from numpy import int8 as int8
from numpy import int16 as int16
from numpy import int32 as int32
from numpy import int64 as int64
from numpy import intp as intp
from numpy import isdtype as isdtype
from numpy import nan as nan
from numpy import newaxis as newaxis
from numpy import pi as pi
from numpy import uint8 as uint8
from numpy import uint16 as uint16
from numpy import uint32 as uint32
from numpy import uint64 as uint64

from outcore import fft as fft
from outcore import lib as lib
from outcore import linalg as linalg
from outcore import ndimage as ndimage
from outcore import random as random
from outcore._array import API_VERSIONS as _API_VERSIONS
from outcore._array import Array as Array
from outcore._batches import batches as batches
from outcore._errors import JobError as JobError
from outcore._errors import ServiceError as ServiceError
from outcore._errors import UnsupportedError as UnsupportedError
from outcore._functions import *  # noqa: F403
from outcore._io import array as array
from outcore._io import asarray as asarray
from outcore._io import compute as compute
from outcore._io import explain as explain
from outcore._io import from_dlpack as from_dlpack
from outcore._io import open as open
from outcore._io import persist as persist
from outcore._io import save as save
from outcore._map_blocks import map_blocks as map_blocks
from outcore._settings import configure as configure
from outcore._standard import __array_namespace_info__ as __array_namespace_info__
from outcore._standard import array_equal as array_equal
from outcore._standard import can_cast as can_cast
from outcore._standard import copyto as copyto
from outcore._standard import finfo as finfo
from outcore._standard import iinfo as iinfo
from outcore._standard import iscomplexobj as iscomplexobj
from outcore._standard import isrealobj as isrealobj
from outcore._standard import ndim as ndim
from outcore._standard import result_type as result_type
from outcore._standard import shape as shape
from outcore._standard import size as size
from outcore._xarray import open_dataset as open_dataset

__version__ = "0.2.0"
__array_api_version__ = _API_VERSIONS[-1]

if _find_spec("flox") and _find_spec("xarray"):  # flox would load an array before anything else has had a reason to adapt xarray
    import outcore._xarray.manager  # noqa: F401
