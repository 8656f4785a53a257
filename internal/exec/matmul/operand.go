package matmul

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/view"
)

// operands returns the inputs of a product, and notes how they lie. Each has its last two axes in the order in which
// its elements are kept, a type that the kernels read, and a length of 1 on the axes of the stack that only repeat it.
func (p *product) operands(b *exec.Builder, x, y *exec.Node) []*exec.Node {
	inputs, last := []*exec.Node{x, y}, x.Rank()-1
	for i := range inputs {
		operand := unrepeated(b, inputs[i])
		p.innerFirst[i] = i == 1
		if p.sums != chunk.Complex128 && isBetterTransposed(operand) {
			operand, p.innerFirst[i] = view.MoveAxis(b, operand, last, last-1), !p.innerFirst[i]
		}
		inputs[i] = operand
	}
	if p.symmetric = p.innerFirst[0] == p.innerFirst[1] && isSameView(inputs[0], inputs[1]); p.symmetric {
		both := p.readable(b, inputs[0])
		return []*exec.Node{both, both}
	}
	return []*exec.Node{p.readable(b, inputs[0]), p.readable(b, inputs[1])}
}

// unrepeated returns a stack without the copies that broadcasting has made.
func unrepeated(b *exec.Builder, x *exec.Node) *exec.Node {
	_, _, dims := view.Unwrap(x)
	for axis, d := range dims[:len(dims)-2] {
		if d.Step == 0 && d.Len > 1 {
			x = view.Slice(b, x, axis, 0, 1, 1)
		}
	}
	return x
}

// isBetterTransposed reports whether the elements of a matrix are kept by columns. One column is better read as a row.
func isBetterTransposed(x *exec.Node) bool {
	input, _, dims := view.Unwrap(x)
	down, across := dims[len(dims)-2], dims[len(dims)-1]
	switch {
	case down.Len == 1 || across.Len == 1:
		return down.Len > 1
	case down.Step == 0 || across.Step == 0:
		return false
	case down.From == across.From:
		return max(down.Step, -down.Step) < max(across.Step, -across.Step)
	}
	// In C order, a grain holds all of a later axis before it grows along an earlier one.
	early, late := min(down.From, across.From), max(down.From, across.From)
	spansEarly := input.Grain[early] > input.Grain[late] || input.Grain[early] == input.Shape[early]
	isFortran := spansEarly && input.Grain[late] < input.Shape[late]
	return (down.From == late) != isFortran
}

func isSameView(x, y *exec.Node) bool {
	xInput, xOrigin, xDims := view.Unwrap(x)
	yInput, yOrigin, yDims := view.Unwrap(y)
	isSameAxis := func(a, b view.Dim) bool { return a == b || a.Len == 1 && b.Len == 1 }
	return xInput == yInput && slices.Equal(xOrigin, yOrigin) && slices.EqualFunc(xDims, yDims, isSameAxis)
}

// readable returns x in the narrowest type that holds its values and that the kernels read.
func (p product) readable(b *exec.Builder, x *exec.Node) *exec.Node {
	d := p.sums
	if isNarrow := x.Size() <= 2 || x.DType == chunk.Float32 || x.DType == chunk.Complex64; isNarrow {
		switch p.sums {
		case chunk.Float64:
			d = chunk.Float32
		case chunk.Complex128:
			d = chunk.Complex64
		}
	}
	return elementwise.Cast(b, b.SpillIfHeavy(x), d)
}

// ofInput picks an input's axes from those of the terms, which are (batch..., rows, columns, inner axis).
func ofInput[S ~[]E, E any](p product, input int, terms S) S {
	batch := len(terms) - 3
	own, inner := terms[batch+input], terms[batch+2]
	if p.innerFirst[input] {
		return slices.Concat(terms[:batch], S{inner, own})
	}
	return slices.Concat(terms[:batch], S{own, inner})
}

// source returns the region of an input that some terms read.
func (p product) source(inputs []*exec.Node, input int, terms chunk.Region) chunk.Region {
	r := ofInput(p, input, terms)
	for axis, length := range inputs[input].Shape {
		if length == 1 {
			r[axis] = chunk.Range(0, 1)
		}
	}
	return r
}

// grainOf returns an input's grain along its own axis and along the inner one.
func (p product) grainOf(inputs []*exec.Node, input int) (own, inner int64) {
	grain := inputs[input].Grain
	if p.innerFirst[input] {
		return grain[len(grain)-1], grain[len(grain)-2]
	}
	return grain[len(grain)-2], grain[len(grain)-1]
}

// onDiagonal reports whether the terms' sums are symmetric, so that one read serves both operands.
func (p product) onDiagonal(terms chunk.Region) bool {
	return p.symmetric && terms[len(terms)-3] == terms[len(terms)-2]
}
