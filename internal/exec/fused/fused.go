// Package fused folds the rows of a matrix product on a device, so that only the folds come back from it.
package fused

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// Fold folds a region of a matrix along an axis, if that matrix is a product which the task's device is to compute. Its
// Product says how, and has no operands. It calls take with the results of some lanes, counted from the region's first,
// for one stretch of the axis after another. If it reports false, it has not called take.
func Fold(t *exec.Task, x *exec.Node, r chunk.Region, axis int, p exec.Product, take func(lanes chunk.Span, results []byte)) (bool, error) {
	n, origin, dims := view.Unwrap(x)
	product, is := n.Op.(exec.Factored)
	if !is || x.Rank() != 2 || dims[0].Step != 1 || dims[1].Step != 1 || dims[0].From == dims[1].From || r[axis].Step != 1 {
		return false, nil
	}
	factors, is := product.Factors(n)
	if !is {
		return false, nil
	}
	device, err := t.Offload.Multiplier(product, r.Shape().Size()*x.Size())
	if device == nil {
		return false, err
	}
	defer t.Work.Release(t.Work.Mark())
	operandOf := func(axis int) *operand { // the product's first axis is that of its segments
		return &operand{Factor: factors[dims[axis].From-1], t: t, origin: origin[dims[axis].From]}
	}
	rows, columns, free := operandOf(1-axis), operandOf(axis), t.Work.Free()-4*exec.Align
	lanes, along, k := r[1-axis], r[axis], max(p.K, 1)
	mostRows, mostColumns := min(lanes.Count, free/3/(rows.bytes()+16*k)), min(along.Count, free/2/columns.bytes())
	if mostRows < 1 || mostColumns < 1 {
		return false, nil
	}
	rows.buffer, columns.buffer = t.Work.Take(mostRows*rows.bytes()), t.Work.Take(mostColumns*columns.bytes())
	results := t.Work.Take(mostRows * 16 * k)
	begun := false
	for box := range strided.Cells(chunk.Shape{lanes.Count, along.Count}, chunk.Shape{mostRows, mostColumns}) {
		stretch := along.Sub(box[1].Start, box[1].Count)
		if p.Rows, err = rows.read(lanes.Sub(box[0].Start, box[0].Count)); err == nil {
			p.Columns, err = columns.read(stretch)
		}
		if p.First, p.K = stretch.Start, min(k, stretch.Count); err != nil {
			return true, err
		}
		some := results[:box[0].Count*16*p.K]
		ran, err := device.Multiply(some, p)
		if !ran && begun && err == nil { // no block is larger than the first
			err = exec.ErrDevice
		}
		if !ran {
			return err != nil, err
		}
		t.Offload.Used, begun = true, true
		take(box[0], some)
	}
	return true, nil
}

// operand reads stretches of a factor, and keeps the last.
type operand struct {
	exec.Factor
	t        *exec.Task
	origin   int64
	buffer   []byte
	held     chunk.Span
	elements strided.Array
}

func (o *operand) inner() int64 {
	if o.InnerFirst {
		return o.Node.Shape[0]
	}
	return o.Node.Shape[1]
}

// bytes returns the size of one of its rows or columns.
func (o *operand) bytes() int64 { return o.inner() * o.Node.Size() }

// read returns some of them, with the inner axis last.
func (o *operand) read(span chunk.Span) (_ strided.Array, err error) {
	if span == o.held {
		return o.elements, nil
	}
	o.held, span.Start = span, span.Start+o.origin
	if o.InnerFirst {
		o.elements, err = o.t.ReadDense(o.Node, chunk.Region{chunk.Range(0, o.inner()), span}, o.buffer)
		o.elements.Axes = []strided.Axis{o.elements.Axes[1], o.elements.Axes[0]}
	} else {
		o.elements, err = o.t.ReadDense(o.Node, chunk.Region{span, chunk.Range(0, o.inner())}, o.buffer)
	}
	return o.elements, err
}
