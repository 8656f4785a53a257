package components

import (
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// faceSizes is the elements in each of a box's two faces across each axis. A box's faces are kept end to end. Two boxes
// that share a face list its elements in the same order.
type faceSizes []int64

// start returns the place of the lower face across an axis, for side 0, or of the upper, for side 1.
func (f faceSizes) start(axis, side int) int64 { return f[:axis].total() + int64(side)*f[axis] }

func (f faceSizes) total() (elements int64) {
	for _, size := range f {
		elements += 2 * size
	}
	return elements
}

// level is a grid of boxes.
type level struct {
	grid     chunk.Shape
	sizes    faceSizes
	mostOpen int64
	// open is the number of a box's open components, as an int64. Its faces are as a block's.
	open, faces column
}

// merge makes each box of a level from a row of boxes of the level below, its children. The children's open components
// are its members, which are numbered child after child. Its row holds:
//
//   - the number of its open components, and that of all those which its members make up, as int64
//   - the first member of each child, and one past the last, as int64
//   - for each member the number of its component, as an int32; the open ones come first
type merge struct {
	level
	lower    level
	axis     int
	children int64 // of any box but the last of a row
	capacity int64 // the most members
	rows     *exec.Node
}

const (
	// maxChildren keeps the merges many enough to share out.
	maxChildren = 32
	// memberBytes is the workspace that a task takes for each member.
	memberBytes = 12
	// stripLength is the most elements of a face that are read at a time.
	stripLength = 64 << 10
)

// tree is the merges, from the one of blocks up to the one that leaves one box.
type tree []*merge

func newTree(b *exec.Builder, lower level) (merges tree) {
	capacity := min(b.Work()*7/8/memberBytes, b.Tile()/8, 1<<30)
	for lower.grid.Size() > 1 {
		m := newMerge(lower, capacity)
		m.rows = spillRows(b, "merge components", m.grid, m.membersAt()+4*m.capacity, m, lower.open.rows, lower.faces.rows)
		m.open = column{m.rows, 0}
		if bytes := 4 * m.sizes.total(); bytes > 0 {
			n := exec.Node{
				Name: "merge faces", DType: chunk.Uint8, Shape: append(slices.Clone(m.grid), bytes),
				Inputs: []*exec.Node{m.rows, lower.faces.rows}, Op: mergedFaces{m},
			}
			m.faces.rows = b.SpillTiles(n, append(strided.Ones(len(m.grid)), min(bytes, b.Tile(), 16<<20)))
		}
		merges, lower = append(merges, m), m.level
	}
	return merges
}

// newMerge merges across the largest faces. It takes as many children as are sure to fit, and at least two.
func newMerge(lower level, capacity int64) *merge {
	m := &merge{lower: lower, axis: slices.Index(lower.sizes, slices.Max(lower.sizes))}
	length := lower.grid[m.axis]
	groups := strided.CeilDiv(length, min(max(capacity/lower.mostOpen, 2), maxChildren))
	m.children = strided.CeilDiv(length, groups)
	m.capacity = min(m.children*lower.mostOpen, capacity)
	m.grid, m.sizes = lower.grid.With(m.axis, strided.CeilDiv(length, m.children)), slices.Clone(lower.sizes)
	for axis := range m.sizes {
		if m.grid[axis] == 1 {
			m.sizes[axis] = 0
		} else if axis != m.axis {
			m.sizes[axis] *= m.children
		}
	}
	m.mostOpen = min(m.sizes.total(), m.capacity)
	return m
}

const startsAt = 16

func (m *merge) membersAt() int64 { return startsAt + 8*(m.children+1) }

// childrenOf returns the children of some boxes.
func (m *merge) childrenOf(boxes chunk.Region) chunk.Region {
	first := boxes[m.axis].Start * m.children
	return boxes.With(m.axis, chunk.Range(first, min((boxes[m.axis].Last()+1)*m.children, m.lower.grid[m.axis])-first))
}

// parentsOf returns the boxes that some of the level below are children of.
func (m *merge) parentsOf(children chunk.Region) chunk.Region {
	first, last := children[m.axis].Start/m.children, children[m.axis].Last()/m.children
	return children.With(m.axis, chunk.Range(first, last-first+1))
}

// child returns one of a box's children.
func (m *merge) child(box chunk.Region, i int64) chunk.Region {
	return box.With(m.axis, chunk.Range(box[m.axis].Start*m.children+i, 1))
}

// facePart is a face of a child that is part of a face of its parent.
type facePart struct{ child, from, to, length int64 }

// faceParts returns what the faces of a box with some children are made of.
func (m *merge) faceParts(children int64) (parts []facePart) {
	for axis, size := range m.lower.sizes {
		for side := 0; side < 2 && m.sizes[axis] > 0; side++ {
			from, to := m.lower.sizes.start(axis, side), m.sizes.start(axis, side)
			if axis == m.axis {
				parts = append(parts, facePart{int64(side) * (children - 1), from, to, size})
				continue
			}
			for child := range children {
				parts = append(parts, facePart{child, from, to + child*size, size})
			}
		}
	}
	return parts
}

func (m *merge) needs(_ *exec.Node, boxes chunk.Region, need exec.Need) {
	needRows(m.lower.open.rows, m.childrenOf(boxes), need)
	if m.lower.faces.rows != m.lower.open.rows {
		needRows(m.lower.faces.rows, m.childrenOf(boxes), need)
	}
}

func (m *merge) write(t *exec.Task, _ *exec.Node, box chunk.Region, row []byte) (int64, error) {
	defer t.Work.Release(t.Work.Mark())
	children := m.childrenOf(box)
	count, words := children[m.axis].Count, strided.As[int64](row[:m.membersAt()])
	clear(words)
	starts := words[startsAt/8:][:count+1]
	if err := read(t, m.lower.open, children, 0, starts[1:]); err != nil {
		return 0, err
	}
	for i := range count {
		starts[i+1] += starts[i]
	}
	if starts[count] > m.capacity {
		return 0, fmt.Errorf("label has %d components that cross one cut through the tensor, and a task has room for %d; "+
			"give each thread at least %d times the --memory", starts[count], m.capacity, strided.CeilDiv(starts[count], m.capacity))
	}
	members := forest(strided.As[int32](row[m.membersAt():])[:starts[count]])
	numbers := take[int32](t, starts[count])
	strips := take[int32](t, 2*min(t.Work.Free()/8, stripLength))
	if err := m.joinChildren(t, box, starts, members, strips); err != nil {
		return 0, err
	}
	numbers = numbers[:members.number()]
	clear(numbers)
	if err := m.markOpen(t, box, starts, members, numbers, strips); err != nil {
		return 0, err
	}
	words[0], words[1] = openFirst(numbers), int64(len(numbers))
	for i, component := range members {
		members[i] = numbers[component]
	}
	return m.membersAt() + 4*starts[count], nil
}

// joinChildren joins the members that neighbouring children have at the same place in the face that they share.
func (m *merge) joinChildren(t *exec.Task, box chunk.Region, starts []int64, members forest, strips []int32) error {
	members.reset()
	size, step := m.lower.sizes[m.axis], int64(len(strips)/2)
	for child := range int64(len(starts) - 2) {
		for at := int64(0); at < size; at += step {
			upper, lower := strips[:min(step, size-at)], strips[step:][:min(step, size-at)]
			if err := read(t, m.lower.faces, m.child(box, child), m.lower.sizes.start(m.axis, 1)+at, upper); err != nil {
				return err
			}
			if err := read(t, m.lower.faces, m.child(box, child+1), m.lower.sizes.start(m.axis, 0)+at, lower); err != nil {
				return err
			}
			for i, open := range upper {
				if open != 0 {
					members.join(int32(starts[child])+open-1, int32(starts[child+1])+lower[i]-1)
				}
			}
		}
	}
	return nil
}

// markOpen sets to 1 the mark of each component that reaches a face of the box.
func (m *merge) markOpen(t *exec.Task, box chunk.Region, starts []int64, components, marks, strips []int32) error {
	for _, part := range m.faceParts(int64(len(starts) - 1)) {
		own := components[starts[part.child]:]
		for at := int64(0); at < part.length; at += int64(len(strips)) {
			strip := strips[:min(int64(len(strips)), part.length-at)]
			if err := read(t, m.lower.faces, m.child(box, part.child), part.from+at, strip); err != nil {
				return err
			}
			for _, open := range strip {
				if open != 0 {
					marks[own[open-1]] = 1
				}
			}
		}
	}
	return nil
}

// openFirst replaces marks by new numbers, in which the marked come first, and counts those.
func openFirst(marks []int32) (open int64) {
	for _, mark := range marks {
		open += int64(mark)
	}
	next := [2]int32{int32(open), 0}
	for i, mark := range marks {
		marks[i] = next[mark]
		next[mark]++
	}
	return open
}

// merged is a box's row.
type merged struct {
	open, components int64
	starts           []int64
	members          []int32 // in the workspace
}

func (m *merge) load(t *exec.Task, box chunk.Region) (merged, error) {
	words := make([]int64, m.membersAt()/8)
	if err := read(t, m.open, box, 0, words); err != nil {
		return merged{}, err
	}
	starts := words[startsAt/8:][:m.childrenOf(box)[m.axis].Count+1]
	members, err := load[int32](t, column{m.rows, m.membersAt()}, box, starts[len(starts)-1])
	return merged{words[0], words[1], starts, members}, err
}

// mergedFaces is the faces of a merge's boxes. It is read a tile at a time, and a tile is all or part of one row.
type mergedFaces struct{ *merge }

func (m mergedFaces) Needs(_ *exec.Node, r chunk.Region, need exec.Need) {
	boxes := r[:len(r)-1]
	needRows(m.rows, boxes, need)
	needRows(m.lower.faces.rows, m.childrenOf(boxes), need)
}

// Guess implements exec.Guesser.
func (m mergedFaces) Guess(n *exec.Node, r chunk.Region, need exec.Need) {
	m.Needs(n, r, usedPart(need))
}

func (m mergedFaces) Read(t *exec.Task, _ *exec.Node, r chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	box, first, faces := r[:len(r)-1], r[len(r)-1].Start/4, strided.As[int32](dst.Data)
	row, err := m.load(t, box)
	if err != nil {
		return err
	}
	clear(faces)
	for _, part := range m.faceParts(int64(len(row.starts) - 1)) {
		from, to := max(part.to, first), min(part.to+part.length, first+int64(len(faces)))
		if from >= to {
			continue
		}
		strip, own := faces[from-first:to-first], row.members[row.starts[part.child]:]
		if err := read(t, m.lower.faces, m.child(box, part.child), part.from+from-part.to, strip); err != nil {
			return err
		}
		for i, open := range strip {
			if open != 0 {
				strip[i] = own[open-1] + 1
			}
		}
	}
	return nil
}
