package ops

import (
	"math"
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

func init() {
	define("linalg.solve", "a|x1 b|x2", solve)
	define("linalg.inv", "x|a", func(c *call) any {
		x, d := c.arg("x").squares()
		_, _, n := stackOf(x)
		return c.use("linalg.solve", c.arg("x"), c.use("identity", n, d))
	})
	define("linalg.det", "x|a", func(c *call) any {
		x, d := c.arg("x").squares()
		return c.cast(c.factors(expr.Determinant, x)[2], d)
	})
	define("linalg.slogdet", "x|a", func(c *call) any {
		x, d := c.arg("x").squares()
		return c.named(d, c.factors(expr.Determinant, x), "sign", "logabsdet")
	})
	define("linalg.cholesky", "x|a * upper?", func(c *call) any {
		x, d := c.arg("x").squares()
		if c.arg("upper").flag() {
			return c.transposed(c.use("linalg.cholesky", c.transposed(c.arg("x").tensor())))
		}
		return c.unembedded(c.factors(expr.Cholesky, c.embedded(x))[0], d)
	})
	define("linalg.qr", "x|a mode?", decomposeQR)
	define("linalg.svd", "x|a full_matrices? compute_uv?", decomposeSVD)
	define("linalg.svdvals", "x", func(c *call) any {
		x, d := c.arg("x").matrices()
		return c.cast(c.singularValues(x), partOf(d))
	})
	define("linalg.eigh", "x|a UPLO?", func(c *call) any {
		x, d := lowerTriangles(c)
		return c.named(d, c.factors(expr.Symmetric, x), "eigenvalues", "eigenvectors")
	})
	define("linalg.eigvalsh", "x|a UPLO?", func(c *call) any {
		x, d := lowerTriangles(c)
		return c.cast(c.once(c.factors(expr.SymmetricValues, c.embedded(x))[0], d), partOf(d))
	})
	define("linalg.eig", "x|a", func(c *call) any { return eigen(c) })
	define("linalg.eigvals", "x|a", func(c *call) any { return eigen(c).items[0].data })
	define("linalg.pinv", "x|a rcond? * rtol?", pseudoInverse)
	define("linalg.matrix_rank", "x|A tol? * rtol?", matrixRank)
	define("linalg.lstsq", "a b rcond?", leastSquares)
	define("linalg.matrix_power", "x|a n", matrixPower)
	define("linalg.matrix_transpose", "x", func(c *call) any { return c.transposed(c.arg("x").tensor()) })
	define("linalg.diagonal", "x * offset?", func(c *call) any { return c.use("diagonal", c.arg("x"), c.or("offset", new(big.Int)), -2, -1) })
	define("linalg.trace", "x * offset? dtype?", func(c *call) any {
		return c.use("trace", c.arg("x"), c.or("offset", new(big.Int)), -2, -1, c.arg("dtype"))
	})
	define("cross linalg.cross", "a|x1 b|x2 * axis?", cross)
}

// named returns the first parts, in a type, under some names.
func (c *call) named(d chunk.DType, parts []*expr.Node, names ...string) namedTuple {
	result := namedTuple{names: names}
	for i := range names {
		result.items = append(result.items, c.of(c.cast(parts[i], d)))
	}
	return result
}

func solve(c *call) any {
	a, d := c.arg("a").squares()
	b := c.arg("b").tensor()
	if b.Rank() == 1 {
		return c.use("squeeze", c.use("linalg.solve", c.arg("a"), c.use("expand_dims", b, 1)), -1)
	}
	b, other := c.arg("b").matrices()
	leadA, _, n := stackOf(a)
	leadB, rows, columns := stackOf(b)
	lead, ok := expr.Broadcast(leadA, leadB)
	if !ok || rows != n {
		c.fail("the shapes %v and %v do not make a system of equations", a.Shape, b.Shape)
	}
	d, lead = promote(d, other), slices.Clip(lead)
	if b = c.use("broadcast_to", b, append(lead, n, columns)); b.Shape.Size() == 0 {
		return c.cast(b, d)
	}
	both := c.use("concatenate", tuple{c.of(c.use("broadcast_to", a, append(lead, n, n))), c.of(b)}, -1)
	return c.unembedded(c.factors(expr.Solve, c.embedded(both))[0], d)
}

func decomposeQR(c *call) any {
	x, d := c.arg("x").matrices()
	mode := c.or("mode", "reduced").oneOf("reduced", "complete", "r")
	if mode == "complete" {
		return c.named(d, c.factors(expr.CompleteQR, x), "Q", "R")
	}
	q, r := c.qr(x, mode != "r")
	if q == nil {
		return c.cast(r, d)
	}
	return c.named(d, []*expr.Node{q, r}, "Q", "R")
}

func decomposeSVD(c *call) any {
	x, d := c.arg("x").matrices()
	if !c.or("compute_uv", true).flag() {
		return c.use("linalg.svdvals", c.arg("x"))
	} else if c.or("full_matrices", true).flag() {
		return c.named(d, c.factors(expr.CompleteSVD, x), "U", "S", "Vh")
	}
	u, values, vt := c.svd(x)
	return c.named(d, []*expr.Node{u, values, vt}, "U", "S", "Vh")
}

// lowerTriangles returns Hermitian matrices with the triangle that is to be read below their diagonals.
func lowerTriangles(c *call) (*expr.Node, chunk.DType) {
	x, d := c.arg("x").squares()
	if c.or("UPLO", "L").oneOf("L", "U") == "U" {
		x = c.transposed(x)
	}
	if d.Kind() == chunk.Complex { // the diagonal counts as real
		x = c.use("add", c.use("tril", x, -1), c.use("triu", c.use("real", x)))
	}
	return x, d
}

func eigen(c *call) namedTuple {
	x, d := c.arg("x").squares()
	parts := c.factors(expr.Eigen, x)
	for i, part := range parts {
		parts[i] = c.use("view", part, chunk.Complex128)
	}
	return c.named(promote(d, chunk.Complex64), parts, "eigenvalues", "eigenvectors")
}

// epsilon returns the least singular value, as a share of the greatest, that can be told from 0 in matrices of a type.
func epsilon(x *expr.Node, d chunk.DType) float64 {
	_, m, n := stackOf(x)
	return math.Ldexp(float64(max(m, n)), -floatFormats[partOf(d)].fraction)
}

// significant returns which singular values are above a share of their matrix's greatest.
func (c *call) significant(values *expr.Node, share any) *expr.Node {
	last := values.Rank() - 1
	greatest := c.g.Slice(values, last, 0, 1, min(values.Shape[last], 1))
	return c.use("greater", values, c.use("multiply", c.use("expand_dims", share, -1), greatest))
}

// inverted returns V times the reciprocals of the singular values that are kept.
func (c *call) inverted(values, vt, kept *expr.Node) *expr.Node {
	return c.use("multiply", c.transposed(vt), c.use("expand_dims", c.use("where", kept, c.use("reciprocal", values), 0), -2))
}

func pseudoInverse(c *call) any {
	x, d := c.arg("x").matrices()
	share := c.arg("rcond")
	if share.isNone() {
		share = c.or("rtol", 1e-15)
	}
	if share.isNone() {
		share = c.of(epsilon(x, d))
	}
	u, values, vt := c.svd(c.embedded(x))
	return c.unembedded(c.use("matmul", c.inverted(values, vt, c.significant(values, share)), c.transposed(u)), d)
}

func matrixRank(c *call) any {
	if c.arg("x").tensor().Rank() < 2 {
		return c.cast(c.use("any", c.arg("x")), chunk.Int64)
	}
	x, d := c.arg("x").matrices()
	values, share := c.singularValues(x), c.arg("rtol")
	if !c.arg("tol").isNone() {
		return c.use("sum", c.use("greater", values, c.use("expand_dims", c.arg("tol"), -1)), -1)
	} else if share.isNone() {
		share = c.of(epsilon(x, d))
	}
	return c.use("sum", c.significant(values, share), -1)
}

// leastSquares reads its arguments once: the triangle of the two side by side holds all that it needs.
func leastSquares(c *call) any {
	a, d := c.arg("a").matrices()
	b, share := c.arg("b").tensor(), c.arg("rcond")
	if a.Rank() != 2 || b.Rank() < 1 || b.Rank() > 2 || b.Shape[0] != a.Shape[0] {
		c.raise(calls.LinAlgError, "the shapes %v and %v do not make a system of equations", a.Shape, b.Shape)
	}
	if d = promote(d, inexact(b.DType)); share.isNone() {
		share = c.of(epsilon(a, chunk.Float64))
	}
	m, n, count := a.Shape[0], a.Shape[1], b.Shape[1:].Size()
	_, r := c.qr(c.use("column_stack", tuple{c.of(a), c.of(b)}), false)
	p, right := min(m, n), c.g.Slice(r, 1, n, 1, count)
	u, values, vt := c.svd(c.g.Slice(c.g.Slice(r, 0, 0, 1, p), 1, 0, 1, n))
	kept := c.significant(values, share)
	x := c.use("matmul", c.inverted(values, vt, kept), c.use("matmul", c.transposed(u), c.g.Slice(right, 0, 0, 1, p)))
	rank, residuals := c.use("sum", kept), c.use("sum", c.use("square", c.g.Slice(right, 0, p, 1, r.Shape[0]-p)), 0)
	if m <= n || c.of(rank).integer() < n {
		residuals = c.use("zeros", 0)
	}
	x = c.g.Reshape(x, slices.Concat(chunk.Shape{n}, b.Shape[1:]))
	return tuple{c.of(c.cast(x, d)), c.of(c.cast(residuals, d)), c.of(rank), c.of(c.cast(values, d))}
}

func matrixPower(c *call) any {
	c.arg("x").squares()
	x, power := c.arg("x").tensor(), c.arg("n").bigInt()
	if power.Sign() < 0 {
		x, power = c.use("linalg.inv", x), new(big.Int).Neg(power)
	} else if power.Sign() == 0 {
		lead, _, n := stackOf(x)
		return c.identities(lead, n, x.DType)
	}
	y := x
	for bit := power.BitLen() - 2; bit >= 0; bit-- {
		if y = c.use("matmul", y, y); power.Bit(bit) == 1 {
			y = c.use("matmul", y, x)
		}
	}
	return y
}

func cross(c *call) any {
	axis := c.or("axis", big.NewInt(-1))
	rolled := func(name string, shift int) *expr.Node {
		x := c.arg(name).tensor()
		if x = c.use("moveaxis", x, axis, -1); x.Shape[x.Rank()-1] != 3 {
			c.arg(name).fail("%s needs vectors of length 3, not %d", c.name, x.Shape[x.Rank()-1])
		}
		return c.use("roll", x, shift, -1)
	}
	y := c.use("subtract", c.use("multiply", rolled("a", 2), rolled("b", 1)), c.use("multiply", rolled("a", 1), rolled("b", 2)))
	return c.use("moveaxis", y, -1, axis)
}

// spectralNorm returns the norm of order 2, -2 or "nuc" over two axes, which it keeps.
func (r reduction) spectralNorm(order value) *expr.Node {
	x, _ := r.of(r.use("moveaxis", r.arg("x"), chunk.Shape{int64(r.axes[0]), int64(r.axes[1])}, chunk.Shape{-2, -1})).matrices()
	kept := r.x.Shape.With(r.axes[0], 1).With(r.axes[1], 1)
	r.x, r.axes = r.singularValues(x), []int{x.Rank() - 2}
	if order.data == "nuc" {
		return r.g.Reshape(r.vectorNorm(1), kept)
	}
	return r.g.Reshape(r.vectorNorm(math.Copysign(math.Inf(1), order.float())), kept)
}
