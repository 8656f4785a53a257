// Package store keeps tensors: their blocks in badger, and their names and manifests in a catalog. docs/format.md
// describes what it writes.
//
// A stored tensor is a name for a version, and a version's elements never change. The order of a commit is: a mark that the
// version is pending, its blocks, a sync, its manifest, and last the name. A sweep deletes each pending version that
// has no name and that no job uses, so a crash at any step leaves the old tensor or the new one.
package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"sort"
	"time"

	"outcore/chunk"
	"outcore/internal/base/paged"
)

// format is the version of what this package writes, and the newest that it reads.
const format = 1

// Manifest describes one version of a tensor.
type Manifest struct {
	Format  int         `json:"format"`
	Version string      `json:"version"`
	DType   chunk.DType `json:"dtype"`
	Shape   chunk.Shape `json:"shape"`
	Chunk   chunk.Shape `json:"chunk"` // of a block
	// Tile is the shape of a group of blocks that are kept together. Tile n is in badger folder n modulo Shards.
	Tile   chunk.Shape `json:"tile"`
	Shards int64       `json:"shards"`
	// Holders says which worker has each tile. It is empty outside a cluster.
	Holders Holders   `json:"holders,omitempty"`
	Durable bool      `json:"durable,omitempty"` // every block has a copy in the cluster's durable storage
	Created time.Time `json:"created"`
	// Checksum is the CRC-32C of the manifest's JSON with a Checksum of 0.
	Checksum uint32 `json:"checksum"`
}

// shardBytes is the size from which a second badger folder repays the time to open it.
const shardBytes = 64 << 20

// NewManifest describes a version that is about to be written.
func NewManifest(version string, d chunk.DType, shape, block, tile chunk.Shape) Manifest {
	shards := min(shape.Size()*d.Size()/shardBytes+1, 4)
	return Manifest{Format: format, Version: version, DType: d, Shape: shape, Chunk: block, Tile: tile, Shards: shards}
}

// Blocks returns the grid of blocks.
func (m *Manifest) Blocks() chunk.Grid { return chunk.Grid{Shape: m.Shape, Cell: m.Chunk} }

// Tiles returns the grid of tiles.
func (m *Manifest) Tiles() chunk.Grid { return chunk.Grid{Shape: m.Shape, Cell: m.Tile} }

// TileOf returns the tile that a block is in.
func (m *Manifest) TileOf(block int64) int64 { return m.Tiles().Find(m.Blocks().Box(block)) }

// Bytes returns the size of the elements.
func (m *Manifest) Bytes() int64 { return m.Shape.Size() * m.DType.Size() }

func (m Manifest) checksum() uint32 {
	m.Checksum = 0
	data, _ := json.Marshal(m)
	return paged.Checksum(0, data)
}

var versionPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,63}$`)

// IsVersion reports whether text has the form of a version, and so is safe in a path or a key.
func IsVersion(text string) bool { return versionPattern.MatchString(text) }

// Check reports whether the manifest describes a tensor that this release can address.
func (m *Manifest) Check() error {
	if m.Format > format {
		return fmt.Errorf("it is in format %d, and this outcore reads up to format %d; use a newer outcore", m.Format, format)
	}
	valid := IsVersion(m.Version) && m.DType != 0 && m.Shards > 0 && len(m.Chunk) == len(m.Shape) &&
		len(m.Tile) == len(m.Shape) && errors.Join(m.Shape.Check(m.DType), m.Chunk.Check(m.DType)) == nil
	for axis := 0; valid && axis < len(m.Shape); axis++ {
		valid = m.Chunk[axis] > 0 && m.Tile[axis] > 0
	}
	if !valid {
		return fmt.Errorf("%w: its manifest is not valid", paged.ErrDamaged)
	}
	return nil
}

// Holders gives a worker for each of some numbered things, as runs.
type Holders []Holding

// Holding says that a worker has the things from the end of the previous run up to End.
type Holding struct {
	Worker string `json:"worker"`
	End    int64  `json:"end"`
}

// Of returns the worker that has thing n, or "" for none.
func (h Holders) Of(n int64) string {
	if i := sort.Search(len(h), func(i int) bool { return h[i].End > n }); i < len(h) {
		return h[i].Worker
	}
	return ""
}

// Add returns the runs with one more thing.
func (h Holders) Add(worker string) Holders {
	if len(h) == 0 {
		return Holders{{worker, 1}}
	}
	last := &h[len(h)-1]
	if last.Worker != worker {
		return append(h, Holding{worker, last.End + 1})
	}
	last.End++
	return h
}

// With returns the runs in which a worker has the things from one number up to another.
func (h Holders) With(worker string, from, to int64) (changed Holders) {
	add := func(worker string, start, end int64) {
		if last := len(changed) - 1; start < end && last >= 0 && changed[last].Worker == worker {
			changed[last].End = end
		} else if start < end {
			changed = append(changed, Holding{worker, end})
		}
	}
	var start int64
	for _, run := range h {
		add(run.Worker, start, min(run.End, from))
		add(worker, max(start, from), min(run.End, to))
		add(run.Worker, max(start, to), run.End)
		start = run.End
	}
	return changed
}

// Workers lists each worker once.
func (h Holders) Workers() (workers []string) {
	seen := map[string]bool{}
	for _, run := range h {
		if !seen[run.Worker] {
			seen[run.Worker], workers = true, append(workers, run.Worker)
		}
	}
	return workers
}
