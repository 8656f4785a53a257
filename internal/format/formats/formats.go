// Package formats is imported to make every format known to package format. A new one is added here.
package formats

import (
	_ "outcore/internal/format/arrow"       // .arrow, .feather
	_ "outcore/internal/format/hdf5"        // .h5, .hdf5, .he5
	_ "outcore/internal/format/netcdf"      // .nc, .nc4
	_ "outcore/internal/format/npy"         // .npy, .npz
	_ "outcore/internal/format/parquet"     // .parquet, .pq
	_ "outcore/internal/format/raw"         // .raw, .bin, .dat
	_ "outcore/internal/format/safetensors" // .safetensors, .index.json
	_ "outcore/internal/format/tiff"        // .tif, .tiff
	_ "outcore/internal/format/zarr"        // .zarr
)
