package hdf5

import (
	"fmt"

	"outcore/internal/format"
)

const shuffleFilter = 2

// filters are by the numbers that The HDF Group has registered.
var filters = map[int64]format.Filter{
	1: format.Zlib, 3: fletcher32, 307: format.Bzip2, 32000: lzf, 32001: format.Blosc, 32015: format.Zstd,
}

// otherFilters names the better known of those that are not supported.
var otherFilters = map[int64]string{
	4: "szip", 5: "nbit", 6: "scaleoffset", 305: "lzo", 32004: "lz4", 32008: "bitshuffle", 32013: "zfp", 32017: "sz", 32024: "sz3", 32026: "blosc2",
}

// parseFilters reads a dataset's pipeline, which may be nil.
func parseFilters(r *fields) (pipeline []format.Filter) {
	const firstNamed, mostFilters = 256, 32
	if r == nil {
		return nil
	}
	version, count := r.version(1, 2, "a pipeline of filters"), r.u8()
	if count > mostFilters {
		damaged("a dataset has %d filters", count)
	} else if version == 1 {
		r.skip(6)
	}
	for range count {
		id, nameBytes := r.u16(), int64(0)
		if version == 1 || id >= firstNamed {
			nameBytes = r.u16()
		}
		parameters, name := r.skip(2).u16(), untilNUL(r.bytes(nameBytes))
		if version == 1 {
			parameters = roundUp(parameters, 2)
		}
		pipeline = append(pipeline, filterOf(id, name, r.fields(r.bytes(4*parameters))))
	}
	return pipeline
}

func filterOf(id int64, name string, parameters *fields) format.Filter {
	if filter, known := filters[id]; known {
		return filter
	} else if id == shuffleFilter && len(parameters.rest) == 0 { // the library leaves out the size of a type of variable length
		return format.Shuffle(1)
	} else if id == shuffleFilter {
		return format.Shuffle(int(parameters.u32()))
	}
	if known := otherFilters[id]; known != "" {
		name = known
	}
	fail(fmt.Errorf("the filter %.80q (number %d) is not supported; h5repack -f GZIP=1 rewrites a file without it", name, id))
	return format.Filter{}
}
