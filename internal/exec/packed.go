package exec

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// A packed input is kept in parts that have to be decompressed, or fetched, whole. Where tasks would do that to the
// same part several times, a stage of its own first does it once, to a spill.

// tolerated is how many times on average a part may be unpacked.
const tolerated = 1.4

// unpackOnce turns the packed inputs that some stages would read wastefully into spills. It leaves alone an input
// that it has seen before, as stages that read it have been planned.
func (b *Builder) unpackOnce(stages []*Stage) error {
	unpacked, touched, seen := map[*Node]float64{}, map[*Node][]chunk.Region{}, map[*Stage]bool{}
	var inputs []*Node
	var count func(s *Stage)
	count = func(s *Stage) {
		if seen[s] || s.Tasks() == 0 {
			return
		}
		seen[s] = true
		s.Node.visit(map[*Node]bool{}, func(n *Node) {
			if op, spilled := n.Op.(*spill); spilled {
				count(op.stage)
			} else if op, ok := n.Op.(*input); ok && op.packed != nil && !slices.Contains(inputs, n) {
				inputs = append(inputs, n)
			}
		})
		const samples = 8
		for i := int64(0); i < min(s.Tasks(), samples) && len(inputs) > 0; i++ {
			for n, parts := range partsRead(s.Node, s.Box(i*(s.Tasks()/min(s.Tasks(), samples)))) {
				unpacked[n] += parts * float64(s.Tasks()) / float64(min(s.Tasks(), samples))
			}
		}
		s.Node.walk(chunk.Whole(s.Node.Shape), false, func(n *Node, r chunk.Region) { touched[n] = append(touched[n], r) })
	}
	for _, s := range stages {
		count(s)
	}
	for _, n := range inputs {
		op := n.Op.(*input)
		l := *op.packed
		op.packed = nil
		tile := strided.Fit(n.Shape, l.Cell, min(max(tileBytes/n.Size(), l.Cell.Size()), b.Tile()/n.Size()))
		order := []int(nil)
		if bytes := l.Cell.Size() * n.Size(); bytes > b.Tile() {
			if !slices.Equal(strided.Cover(l.Cell, n.Shape.With(0, 1)), l.Cell) {
				return LargeChunkError{fmt.Errorf("%s has chunks of %s, which need --memory of about %s with --threads 1", op.name,
					humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(bytes)*7+(64<<20)))}
			}
			tile, order = strided.Run(n.Shape, l.Order, min(b.Tile(), tileBytes)/n.Size()/2), l.Order // it is streamed, in order
		} else if unpacked[n] <= tolerated*countParts(touched[n], l.Cell) {
			continue
		}
		source := *n
		source.Op = unpack{op}
		source.Name, n.Name = "unpack", ""
		n.Op = b.spill(&source, tile, order).Op
	}
	return nil
}

// unpack is an input that is read by a stage of its own.
type unpack struct{ *input }

// partsRead returns how many parts of each packed input a read touches.
func partsRead(x *Node, r chunk.Region) map[*Node]float64 {
	regions, parts := map[*Node][]chunk.Region{}, map[*Node]float64{}
	x.walk(r, true, func(n *Node, r chunk.Region) { regions[n] = append(regions[n], r) })
	for n, read := range regions {
		if op, ok := n.Op.(*input); ok && op.packed != nil {
			parts[n] = countParts(read, op.packed.Cell)
		}
	}
	return parts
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
	if len(regions) < 2 {
		return sum
	}
	hull, _ := hullOf(regions)
	return min(sum, count(hull))
}
