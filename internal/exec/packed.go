package exec

import (
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// A packed input is kept in parts that have to be decompressed, or fetched, whole. Where tasks would do that to the
// same part several times, a stage of its own first does it once, to a spill.

const (
	// tolerated is how many times on average the stages that are planned together may unpack a part, and everTolerated
	// how many times all the stages of a job may.
	tolerated     = 1.4
	everTolerated = 3
	// UnpackPass is the name under which UnpackOnce notes its decisions.
	UnpackPass = "unpack"
)

// packedInput is what the planner knows of a packed input.
type packedInput struct {
	node     *Node
	layout   Layout
	unpacked *Node   // its spill, once it has one
	earlier  float64 // the parts that the stages already in the plan unpack
}

// Access is the order in which a node that is read in C order reads its input.
type Access uint8

// The orders of access, from the kindest to a cache.
const (
	InOrder   Access = iota // in C order
	InBoxes                 // in boxes of whole grains, in some other order
	Scattered               // anywhere at any time
)

// Reorderer is an Op that may go back and forth over its input during one read.
type Reorderer interface {
	Access(n *Node) Access
}

// partCache returns the bytes that a task has for unpacked parts, beside its budget.
func (b Budget) partCache() int64 { return int64(b) * 2 / 3 }

// LargestPart returns the bytes in the largest part of a packed input that a node reads, or 0 if it reads none.
func (b *Builder) LargestPart(x *Node) (bytes int64) {
	x.Visit(func(n *Node) {
		if op, ok := n.Op.(*input); ok && b.inputs[op.name] != nil {
			bytes = max(bytes, b.inputs[op.name].layout.Cell.Size()*n.Size())
		}
	})
	return bytes
}

// wholeParts returns the largest box at the start of a node that reads no more parts of packed inputs than its first element
// does. It returns nil unless that box holds the node's grain, is larger, and fits a tile.
func (b *Builder) wholeParts(x *Node) chunk.Shape {
	if x.Heavy || b.LargestPart(x) == 0 {
		return nil
	}
	partsIn := func(box chunk.Shape) (parts float64) {
		x.walk(chunk.Whole(box), true, func(leaf *Node, r chunk.Region) {
			if op, ok := leaf.Op.(*input); ok && op.packed {
				parts += countParts([]chunk.Region{r}, op.cell)
			}
		})
		return parts
	}
	box := strided.Ones(x.Rank())
	least := partsIn(box)
	for axis := x.Rank() - 1; axis >= 0; axis-- {
		box[axis] = int64(sort.Search(int(x.Shape[axis]), func(n int) bool { return partsIn(box.With(axis, int64(n+1))) > least }))
	}
	if box.Size() <= x.Grain.Size() || box.Size()*x.Size() > b.Tile() || !slices.Equal(strided.Cover(box, x.Grain), box) {
		return nil
	}
	return box
}

// UnpackOnce has some stages, which are not in the plan yet, read a spill in the place of each packed input that they
// would unpack wastefully. If optional is false, it does so only where a part is too large to read in any other way.
func (b *Builder) UnpackOnce(stages []*Stage, optional bool) error {
	if len(b.inputs) == 0 {
		return nil
	}
	unpacks, touched := map[*Node]float64{}, map[*Node][]chunk.Region{}
	for _, s := range stages {
		s.Node.walk(chunk.Whole(s.Node.Shape), false, func(n *Node, r chunk.Region) { touched[n] = append(touched[n], r) })
		if s.Leader() == s {
			b.countUnpacks(s, unpacks)
		}
	}
	spills := map[string]*Node{}
	for _, name := range slices.Sorted(maps.Keys(b.inputs)) {
		in := b.inputs[name]
		if touched[in.node] == nil {
			continue
		}
		parts := countParts(touched[in.node], in.layout.Cell)
		times := unpacks[in.node] / parts
		wasteful := times > tolerated || in.earlier/parts+times > everTolerated && times > 0.5
		switch {
		case in.unpacked != nil:
		case in.layout.Cell.Size()*in.node.Size() > b.Tile():
			if err := b.stream(name, in); err != nil {
				return err
			}
			b.Note(UnpackPass, true, "%s is unpacked in order to scratch, as a task cannot hold one of its chunks", name)
		case wasteful && optional:
			b.unpack(in, b.unpackedTile(in), nil)
			b.Note(UnpackPass, true, "%s is unpacked once to scratch; read in place, each chunk would be unpacked %.1f times", name, times)
		case optional:
			b.Note(UnpackPass, false, "%s is read in place: each chunk is unpacked %.1f times", name, times)
		}
		in.earlier += unpacks[in.node]
		spills[name] = in.unpacked
	}
	for _, s := range stages {
		s.unpacked = spills
	}
	return nil
}

func (b *Builder) unpack(in *packedInput, tile chunk.Shape, order []int) {
	source := *in.node
	source.Inputs, source.Name, source.Op = []*Node{in.node}, "unpack", unpack{}
	in.unpacked = b.spill(&source, tile, order)
}

// unpackedTile returns a box of whole parts. Readers still take a large part at a time, so such parts are laid one after
// another along the first axes, where each stays in one piece.
func (b *Builder) unpackedTile(in *packedInput) chunk.Shape {
	shape, cell, size := slices.Clone(in.node.Shape), slices.Clone(in.layout.Cell), in.node.Size()
	limit := min(max(tileBytes/size, cell.Size()), b.Tile()/size)
	if cell.Size()*size < min(writeBytes, b.Light()/16) {
		return strided.Fit(shape, cell, limit)
	}
	slices.Reverse(shape)
	slices.Reverse(cell)
	if len(shape) > 1 {
		shape[0] = min(shape[0], cell[0])
	}
	tile := strided.Fit(shape, cell, limit)
	slices.Reverse(tile)
	return tile
}

// stream unpacks an input whose parts are larger than a tile. Such a part can only be read from its start to its end.
func (b *Builder) stream(name string, in *packedInput) error {
	x, l := in.node, in.layout
	if !slices.Equal(strided.Cover(l.Cell, x.Shape.With(0, 1)), l.Cell) {
		bytes := uint64(l.Cell.Size() * x.Size())
		return LargeChunkError{fmt.Errorf("%s has chunks of %s, which need --memory of about %s with --threads 1", name,
			humanize.IBytes(bytes), humanize.IBytes(bytes*7+(64<<20)))}
	}
	b.unpack(in, strided.Run(x.Shape, l.Order, min(b.Tile(), tileBytes)/x.Size()/2), l.Order)
	return nil
}

// unpack is its input, read by a stage of its own.
type unpack struct{}

func (unpack) Needs(n *Node, r chunk.Region, need Need) { need(n.Inputs[0], r) }

func (unpack) Read(t *Task, n *Node, r chunk.Region, dst strided.Array) error {
	return t.Read(n.Inputs[0], r, dst)
}

// countUnpacks adds up about how many parts of each packed input a stage's tasks unpack.
func (b *Builder) countUnpacks(s *Stage, unpacks map[*Node]float64) {
	access := InOrder
	s.Node.Visit(func(n *Node) {
		if op, ok := n.Op.(Reorderer); ok {
			access = max(access, op.Access(n))
		}
	})
	for task, stands := range s.sample() {
		regions := map[*Node][]chunk.Region{}
		n, r := s.reads(task)
		n.walk(r, true, func(leaf *Node, r chunk.Region) { regions[leaf] = append(regions[leaf], r) })
		for _, in := range b.inputs {
			if read := regions[in.node]; read != nil {
				unpacks[in.node] += stands * countParts(read, in.layout.Cell) * b.visits(in, read, access)
			}
		}
	}
}

// visits returns how often one task unpacks each part that it reads. That is once if its cache keeps the parts that it
// is in the middle of, and otherwise once for each piece that it works on.
func (b *Builder) visits(in *packedInput, read []chunk.Region, access Access) float64 {
	cell, size := in.layout.Cell, float64(in.node.Size())
	var bytes float64
	open := slices.Clone(read)
	for i, r := range read {
		bytes += volume(r) * size
		for axis := 0; access == InOrder && axis < len(r); axis++ { // it is done with one layer of parts before the next
			if open[i] = open[i].With(axis, r[axis].Sub(0, 1)); cell[axis] > 1 && r[axis].Count > 1 {
				break
			}
		}
	}
	cached := countParts(open, cell)*float64(cell.Size())*size <= float64(b.partCache())
	// Where the grain is a part, so are the pieces, unless they are scattered over the input.
	inWholeParts := 2*in.node.Grain.Size() > min(cell.Size(), in.node.Shape.Size())
	if cached || inWholeParts && access != Scattered {
		return 1
	}
	return max(bytes/float64(min(cacheBytes, b.Light()/8)), 1)
}

// countParts returns about how many cells some regions touch together.
func countParts(regions []chunk.Region, cell chunk.Shape) float64 {
	count := func(r chunk.Region) float64 {
		parts := 1.0
		for axis, s := range r {
			parts *= float64(min(s.Count, s.Last()/cell[axis]-s.Start/cell[axis]+1))
		}
		return parts
	}
	var sum float64
	for _, r := range regions {
		sum += count(r)
	}
	return min(sum, count(hullOf(regions...)))
}
