package components

import (
	"errors"
	"math/bits"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/neighbourhood"
	"outcore/internal/exec/strided"
)

// labeller writes the row of each block. Its inputs are the mask and the structure.
type labeller struct{ tiling }

// A beginning says where a component's first element in a block is: the number of its segment there, or unowned if it is
// in the layer that the next block owns. That of an open component has its bits inverted.
const unowned = 1<<31 - 1

var errAsymmetric = errors.New("the structure given to label is not symmetric: it must equal its reflection through its centre")

func (l labeller) needs(n *exec.Node, blocks chunk.Region, need exec.Need) {
	need(n.Inputs[0], l.elements(blocks, 1))
	need(n.Inputs[1], chunk.Whole(n.Inputs[1].Shape))
}

func (l labeller) write(t *exec.Task, n *exec.Node, block chunk.Region, row []byte) (int64, error) {
	defer t.Work.Release(t.Work.Mark())
	distances, err := l.distances(t, n.Inputs[1])
	if err != nil {
		return 0, err
	}
	held, elements := l.elements(block, 1), t.Work.Take(64*l.words())
	clear(elements)
	if err := t.Read(n.Inputs[0], held, strided.Dense(elements, 1, l.padded).Box(chunk.Whole(held.Shape()))); err != nil {
		return 0, err
	}
	ones := strided.As[uint64](row[l.bitsAt():l.firstsAt()])
	pack(ones, elements)

	m := newBitmap(t, ones, slices.Contains(distances, 1))
	runs := forest(take[int32](t, m.runs))
	runs.reset()
	for _, distance := range distances {
		if distance > 1 {
			m.connect(runs, distance)
		}
	}
	h := header{components: int64(runs.number()), runs: m.runs}
	if m.joined {
		h.joined = 1
	}
	open := take[int32](t, h.components)
	h.open = l.writeFaces(strided.As[int32](row[headerBytes:l.bitsAt()]), block, &m, runs, open)

	copy(row, strided.BytesOf([]header{h}))
	copy(row[l.runsAt(h):], strided.BytesOf(runs))
	beginnings := strided.As[int32](row[l.beginningsAt(h):])[:h.components]
	l.writeBeginnings(beginnings, strided.As[int64](row[l.firstsAt():]), block, &m, runs, open)
	return l.beginningsAt(h) + 4*h.components, nil
}

// distances returns how many bits before an element are the earlier ones that it is connected to.
func (l labeller) distances(t *exec.Task, structure *exec.Node) (distances []int64, err error) {
	read, err := t.ReadDense(structure, chunk.Whole(structure.Shape), make([]byte, structure.Bytes()))
	if err != nil {
		return nil, err
	}
	connected := read.Data
	for i := range len(connected) / 2 {
		if (connected[i] != 0) != (connected[len(connected)-1-i] != 0) {
			return nil, errAsymmetric
		}
		distance, exists := int64(0), connected[i] != 0
		for axis, rest := len(l.shape)-1, int64(i); axis >= 0; axis, rest = axis-1, rest/3 {
			distance += (1 - rest%3) * l.strides[axis]
			exists = exists && (rest%3 == 1 || l.shape[axis] > 1)
		}
		if exists {
			distances = append(distances, distance)
		}
	}
	return distances, nil
}

// writeFaces numbers the open components from 1, with 0 in open for any other. It fills in the faces, and returns how
// many are open.
func (l labeller) writeFaces(faces []int32, block chunk.Region, m *bitmap, components, open []int32) (count int64) {
	clear(faces)
	clear(open)
	sizes := l.faces()
	for axis, s := range block {
		for side, isShared := range []bool{s.Start > 0, s.Start < l.counts[axis]-1} {
			if !isShared {
				continue
			}
			shape, last := l.held.With(axis, 1), len(block)-1
			face, layer := faces[sizes.start(axis, side):], int64(side)*l.cell[axis]*l.strides[axis]
			for start := range neighbourhood.Offsets(shape[:last], l.strides) {
				for i := range shape[last] {
					if bit := layer + start + i; m.has(bit) {
						face[i] = components[m.run(bit)] + 1
						open[face[i]-1] = 1
					}
				}
				face = face[shape[last]:]
			}
		}
	}
	for component, isOpen := range open {
		count += int64(isOpen)
		open[component] = isOpen * int32(count)
	}
	for i, component := range faces {
		if component != 0 {
			faces[i] = open[component-1]
		}
	}
	return count
}

// line is a row of a block's bits.
type line struct {
	start, end int64 // in the block
	first      int64 // the place in the mask of its first element
	segment    int32 // or unowned
}

// lineAt returns the line that holds a bit, of the block that owns a region.
func (l labeller) lineAt(bit int64, owned chunk.Region) line {
	length := l.padded[len(owned)-1]
	found := line{start: bit - bit%length, end: bit - bit%length + length}
	segment, isOwned := int64(0), true
	for axis, s := range owned {
		index := found.start / l.strides[axis] % l.padded[axis]
		found.first, isOwned = found.first*l.shape[axis]+s.Start+index, isOwned && index < s.Count
		if axis < l.lastCut {
			segment = segment*s.Count + index
		}
	}
	if found.segment = unowned; isOwned {
		found.segment = int32(segment)
	}
	return found
}

// writeBeginnings finds the first element of each component. They are numbered in the order of those.
func (l labeller) writeBeginnings(beginnings []int32, firsts []int64, block chunk.Region, m *bitmap, components, open []int32) {
	owned, current := l.elements(block, 0), line{}
	var run, next int32
	for i, starts := range m.starts {
		for ; starts != 0; starts, run = starts&(starts-1), run+1 {
			if components[run] != next {
				continue
			}
			bit := int64(i<<6 + bits.TrailingZeros64(starts))
			if bit >= current.end {
				current = l.lineAt(bit, owned)
			}
			beginning := current.segment
			if bit-current.start >= owned[len(owned)-1].Count {
				beginning = unowned
			}
			if open[next] != 0 {
				beginning, firsts[open[next]-1] = ^beginning, current.first+bit-current.start
			}
			beginnings[next] = beginning
			next++
		}
	}
}
