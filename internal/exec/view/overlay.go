package view

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// overlay is its first input, but for a region that holds its second.
type overlay struct{ place chunk.Region }

// Overlay returns x with a region replaced by a patch of that region's shape.
func Overlay(b *exec.Builder, x, patch *exec.Node, place chunk.Region) *exec.Node {
	patch = b.SpillIfHeavy(b.Align(patch, strided.Fit(patch.Shape, x.Grain, min(x.Grain.Size(), patch.Shape.Size())), b.Light()/2/x.Size()))
	grain := x.Grain
	if both := strided.Cover(x.Grain, patch.Grain); both.Size()*x.Size() <= b.Light()/2 {
		grain = both
	}
	return b.Add(exec.Node{Name: "assign", DType: x.DType, Shape: x.Shape, Grain: grain, Inputs: []*exec.Node{x, patch}, Op: overlay{place}})
}

// meet returns the elements that a region has in common with the patch, counted in each of them.
func (o overlay) meet(r chunk.Region) (inRegion, inPatch chunk.Region, found bool) {
	inRegion, inPatch = make(chunk.Region, len(r)), make(chunk.Region, len(r))
	for axis, s := range r {
		p := o.place[axis]
		divisor := strided.GCD(s.Step, p.Step)
		first, end, period := s.Below(p.Start), s.Below(p.Last()+1), p.Step/divisor
		if (s.Start-p.Start)%divisor != 0 {
			return nil, nil, false
		}
		for first < end && (s.At(first)-p.Start)%p.Step != 0 {
			first++
		}
		if first >= end {
			return nil, nil, false
		}
		count := strided.CeilDiv(end-first, period)
		inRegion[axis] = chunk.Span{Start: first, Step: period, Count: count}
		inPatch[axis] = chunk.Span{Start: (s.At(first) - p.Start) / p.Step, Step: s.Step / divisor, Count: count}
	}
	return inRegion, inPatch, true
}

func (o overlay) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	inRegion, inPatch, found := o.meet(r)
	if !found || !slices.Equal(inRegion.Shape(), r.Shape()) {
		need(n.Inputs[0], r)
	}
	if found {
		need(n.Inputs[1], inPatch)
	}
}

func (o overlay) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	inRegion, inPatch, found := o.meet(r)
	if !found || !slices.Equal(inRegion.Shape(), r.Shape()) {
		if err := t.Read(n.Inputs[0], r, dst); err != nil || !found {
			return err
		}
	}
	return t.Read(n.Inputs[1], inPatch, dst.Box(inRegion))
}
