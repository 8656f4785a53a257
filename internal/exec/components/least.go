package components

import (
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// answers holds, for each member of each box of a merge, the least value over its whole component.
type answers struct {
	merge *merge
	rows  *exec.Node
}

// least finds the least over each component of some values, of which a block has an int64 for each open component. They
// go up the tree as far as their components are open, and the answers come down. A tree of one block gives nil.
func (merges tree) least(b *exec.Builder, name string, values column) (above *answers) {
	folds := make([]fold, len(merges))
	for i, m := range merges {
		if folds[i] = (fold{merge: m, values: values}); m.mostOpen > 0 {
			values = column{spillRows(b, "gather "+name, m.grid, 8*m.mostOpen, folds[i], m.rows, values.rows), 0}
		}
	}
	for _, f := range slices.Backward(folds) {
		f.down, f.above = true, above
		inputs := append(above.nodes(), f.merge.rows, f.values.rows)
		above = &answers{f.merge, spillRows(b, "spread "+name, f.merge.grid, 8*f.merge.capacity, f, inputs...)}
	}
	return above
}

func (a *answers) nodes() []*exec.Node {
	if a == nil {
		return nil
	}
	return []*exec.Node{a.merge.rows, a.rows}
}

func (a *answers) needs(children chunk.Region, need exec.Need) {
	for _, n := range a.nodes() {
		needRows(n, a.merge.parentsOf(children), need)
	}
}

// read fills dst with the answer for each open component of a child.
func (a *answers) read(t *exec.Task, child chunk.Region, dst []int64) error {
	if len(dst) == 0 {
		return nil
	}
	m, start := a.merge, []int64{0}
	if err := read(t, column{m.rows, startsAt}, m.parentsOf(child), child[m.axis].Start%m.children, start); err != nil {
		return err
	}
	return read(t, column{a.rows, 0}, m.parentsOf(child), start[0], dst)
}

// fold takes the least of its members' values for each component of a box. On the way up it writes those of the open
// components. On the way down it replaces them by the answers from above, and writes one for each member.
type fold struct {
	merge  *merge
	values column // of the children
	down   bool
	above  *answers
}

func (f fold) needs(_ *exec.Node, boxes chunk.Region, need exec.Need) {
	needRows(f.merge.rows, boxes, need)
	needRows(f.values.rows, f.merge.childrenOf(boxes), need)
	f.above.needs(boxes, need)
}

func (f fold) write(t *exec.Task, _ *exec.Node, box chunk.Region, row []byte) (int64, error) {
	defer t.Work.Release(t.Work.Mark())
	m, err := f.merge.load(t, box)
	if err != nil {
		return 0, err
	}
	least := take[int64](t, m.components)
	for i := range least {
		least[i] = math.MaxInt64
	}
	strips := take[int64](t, min(t.Work.Free()/8, stripLength))
	for child, start := range m.starts[:len(m.starts)-1] {
		for at, end := start, m.starts[child+1]; at < end; at += int64(len(strips)) {
			strip := strips[:min(int64(len(strips)), end-at)]
			if err := read(t, f.values, f.merge.child(box, int64(child)), at-start, strip); err != nil {
				return 0, err
			}
			for i, component := range m.members[at:][:len(strip)] {
				least[component] = min(least[component], strip[i])
			}
		}
	}
	results := strided.As[int64](row)
	if !f.down {
		return 8 * int64(copy(results, least[:m.open])), nil
	}
	err = f.above.read(t, box, least[:m.open])
	for i, component := range m.members {
		results[i] = least[component]
	}
	return 8 * int64(len(m.members)), err
}
