package ops

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

// The steps that the functions of linalg share. They compute in float64, on stacks of matrices in the last two axes.

// matrices returns an argument as float64 or complex128, and the type of the results that come of it.
func (v value) matrices() (*expr.Node, chunk.DType) {
	x := v.tensor()
	if x.Rank() < 2 {
		v.raise(calls.LinAlgError, "%s must have at least two axes, and has %d", v.role, x.Rank())
	}
	d := working(inexact(x.DType))
	return v.cast(x, promote(d, chunk.Float64)), d
}

// squares is matrices for square ones.
func (v value) squares() (*expr.Node, chunk.DType) {
	x, d := v.matrices()
	if _, m, n := stackOf(x); m != n {
		v.raise(calls.LinAlgError, "%s must be square in its last two axes, and has the shape %v", v.role, x.Shape)
	}
	return x, d
}

// stackOf returns the leading axes of some matrices, their rows and their columns.
func stackOf(x *expr.Node) (lead chunk.Shape, m, n int64) {
	last := x.Rank() - 1
	return slices.Clip(x.Shape[:last-1]), x.Shape[last-1], x.Shape[last]
}

func (c *call) transposed(x *expr.Node) *expr.Node { return c.use("matrix_transpose", x) }

// identities returns an identity matrix for each place in some leading axes.
func (c *call) identities(lead chunk.Shape, n int64, d chunk.DType) *expr.Node {
	return c.use("broadcast_to", c.use("identity", n, d), slices.Concat(lead, chunk.Shape{n, n}))
}

// factors returns the parts of a factorisation of real matrices.
func (c *call) factors(kind expr.Factorisation, x *expr.Node) (parts []*expr.Node) {
	if x.DType != chunk.Float64 {
		c.raise(calls.NotImplementedError, "%s does not support complex matrices", c.name)
	}
	lead, m, n := stackOf(x)
	if x.Shape.Size() == 0 {
		return c.emptyFactors(kind, lead, m, n)
	}
	rows, at := c.g.Named(c.name, expr.Factor{Kind: kind}, c.g.Reshape(x, chunk.Shape{lead.Size(), m, n})), int64(0)
	for _, shape := range kind.Parts(m, n) {
		parts = append(parts, c.g.Reshape(c.g.Slice(rows, 1, at, 1, shape.Size()), slices.Concat(lead, shape)))
		at += shape.Size()
	}
	return parts
}

// emptyFactors is factors without elements. A part that has any is a complete basis, or a part of an empty product.
func (c *call) emptyFactors(kind expr.Factorisation, lead chunk.Shape, m, n int64) (parts []*expr.Node) {
	for i, shape := range kind.Parts(m, n) {
		if len(shape) == 2 && shape[0] == shape[1] {
			parts = append(parts, c.identities(lead, shape[0], chunk.Float64))
		} else {
			parts = append(parts, c.use("full", slices.Concat(lead, shape), kind == expr.Determinant && i != 1, chunk.Float64))
		}
	}
	return parts
}

// embedded returns real matrices as they are, and complex ones as real ones of twice the rows and columns, with the
// block [[a, -b], [b, a]] for each a + bi. Products, inverses and Cholesky factors carry over, and each singular value
// comes twice.
func (c *call) embedded(x *expr.Node) *expr.Node {
	if x.DType == chunk.Float64 {
		return x
	}
	lead, m, n := stackOf(x)
	pair := func(first, second *expr.Node, axis int) *expr.Node {
		return c.use("stack", tuple{c.of(first), c.of(second)}, axis)
	}
	re, im := c.use("real", x), c.use("imag", x)
	return c.g.Reshape(pair(pair(re, c.use("negative", im), -1), pair(im, re, -1), -3), append(lead, 2*m, 2*n))
}

// unembedded undoes embedded, for a result of some type.
func (c *call) unembedded(y *expr.Node, d chunk.DType) *expr.Node {
	if d.Kind() == chunk.Complex {
		_, m, _ := stackOf(y)
		y = c.use("conj", c.use("view", c.g.Slice(y, y.Rank()-2, 0, 2, m/2), chunk.Complex128))
	}
	return c.cast(y, d)
}

// once returns the eigenvalues or singular values of matrices of some type, given those of their embedded form.
func (c *call) once(values *expr.Node, d chunk.DType) *expr.Node {
	if last := values.Rank() - 1; d.Kind() == chunk.Complex {
		return c.g.Slice(values, last, 0, 2, values.Shape[last]/2)
	}
	return values
}

// bandElements is about the size of the bands of rows that a tall matrix is factored in.
const bandElements = 1 << 16

func bandRows(columns int64) int64 { return max(bandElements/max(columns, 1), 4*columns) }

func isTall(x *expr.Node) bool {
	_, m, n := stackOf(x)
	return m >= 2*bandRows(n) && x.Shape.Size() > 0
}

// qr returns the reduced Q, if it is wanted, and R. A tall matrix is factored in bands of rows, and their triangles, stacked
// on the rows that remain, are factored again. So only a band has to fit a task.
func (c *call) qr(x *expr.Node, wantsQ bool) (q, r *expr.Node) {
	if !isTall(x) && wantsQ {
		parts := c.factors(expr.QR, x)
		return parts[0], parts[1]
	} else if !isTall(x) {
		return nil, c.factors(expr.Triangle, x)[0]
	}
	lead, m, n := stackOf(x)
	axis, height := len(lead), bandRows(n)
	bands, rest := m/height, m%height
	joined := func(top, bottom *expr.Node) *expr.Node {
		return c.use("concatenate", tuple{c.of(top), c.of(bottom)}, axis)
	}
	own, triangles := c.qr(c.g.Reshape(c.g.Slice(x, axis, 0, 1, bands*height), append(lead, bands, height, n)), wantsQ)
	q, r = c.qr(joined(c.g.Reshape(triangles, append(lead, bands*n, n)), c.g.Slice(x, axis, m-rest, 1, rest)), wantsQ)
	if !wantsQ {
		return nil, r
	}
	top := c.use("matmul", own, c.g.Reshape(c.g.Slice(q, axis, 0, 1, bands*n), append(lead, bands, n, n)))
	return joined(c.g.Reshape(top, append(lead, bands*height, n)), c.g.Slice(q, axis, bands*n, 1, rest)), r
}

// svd returns the reduced U, the singular values and the transpose of V. A tall or a wide matrix goes through qr.
func (c *call) svd(x *expr.Node) (u, values, vt *expr.Node) {
	switch {
	case isTall(c.transposed(x)):
		v, values, ut := c.svd(c.transposed(x))
		return c.transposed(ut), values, c.transposed(v)
	case isTall(x):
		q, r := c.qr(x, true)
		u, values, vt = c.svd(r)
		return c.use("matmul", q, u), values, vt
	}
	parts := c.factors(expr.SVD, x)
	return parts[0], parts[1], parts[2]
}

// singularValues returns those of real or complex matrices, as float64.
func (c *call) singularValues(x *expr.Node) *expr.Node {
	y := c.embedded(x)
	if isTall(c.transposed(y)) {
		y = c.transposed(y)
	}
	if isTall(y) {
		_, y = c.qr(y, false)
	}
	return c.once(c.factors(expr.Singular, y)[0], x.DType)
}
