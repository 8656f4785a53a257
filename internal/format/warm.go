package format

import (
	"context"
	"os"

	"outcore/internal/base/host"
	"outcore/internal/exec/strided"
)

const (
	// leastWarm is the least that is asked of a disk at one place. The tasks that follow want the rest.
	leastWarm = 16 << 10
	// mostWarm and mostStretches bound what is read ahead for one region.
	mostWarm      = 256 << 20
	mostStretches = 1 << 16
	// probes is how many places tell whether a region is in the page cache already.
	probes = 24
)

// warm starts reading some places of a local file into the page cache, unless they seem to be there.
func (f *File) warm(ctx context.Context, places strided.Array) {
	opened, isOpen := f.local.(*os.File)
	if !isOpen || places.Len()*places.Size < leastWarm || seemsCached(opened, places) {
		return
	}
	bytes, stretches := int64(0), 0
	for from, to := range places.Stretches(leastWarm) {
		from, to = from/leastWarm*leastWarm, min(strided.CeilDiv(to, leastWarm)*leastWarm, from+mostWarm-bytes)
		host.ReadAhead(opened, from, to-from)
		if bytes, stretches = bytes+to-from, stretches+1; bytes >= mostWarm || stretches == mostStretches || ctx.Err() != nil {
			return
		}
	}
}

func seemsCached(file *os.File, places strided.Array) bool {
	for probe := range int64(probes) {
		offset := places.Offset
		for _, axis := range places.Axes { // along the diagonal, from the far corner
			offset += (axis.Len - 1 - (axis.Len-1)/(probes-1)*probe) * axis.Stride
		}
		if !host.IsCached(file, offset) {
			return false
		}
	}
	return true
}
