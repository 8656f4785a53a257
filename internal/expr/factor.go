package expr

import (
	"slices"

	"outcore/chunk"
)

func init() { declare[Factor]("factor", 1) }

// Factorisation is something that is computed of a whole matrix. The comments name its parts, for a matrix of m rows and
// n columns, with p the less of the two.
type Factorisation string

// The factorisations.
const (
	Solve           Factorisation = "solve"           // X, where the matrix is A and B side by side, and A X = B
	Determinant     Factorisation = "determinant"     // its sign, the logarithm of its magnitude, and its value
	Cholesky        Factorisation = "cholesky"        // L, from the lower triangle
	QR              Factorisation = "qr"              // Q of p columns, and R
	CompleteQR      Factorisation = "complete_qr"     // Q of m columns, and R
	Triangle        Factorisation = "triangle"        // R alone
	Symmetric       Factorisation = "eigh"            // the eigenvalues in order, and their vectors as columns, from the lower triangle
	SymmetricValues Factorisation = "eigvalsh"        // the eigenvalues alone
	Eigen           Factorisation = "eig"             // the eigenvalues and their vectors, each number as its two parts
	SVD             Factorisation = "svd"             // U of p columns, the singular values, and the transpose of V
	CompleteSVD     Factorisation = "complete_svd"    // the same with square U and V
	Singular        Factorisation = "singular_values" // the singular values alone
)

// Parts returns the shapes of the results for a matrix of m rows and n columns, or nil if there are none for such a one.
func (f Factorisation) Parts(m, n int64) []chunk.Shape {
	p := min(m, n)
	if m != n && slices.Contains([]Factorisation{Determinant, Cholesky, Symmetric, SymmetricValues, Eigen}, f) || f == Solve && n <= m {
		return nil
	}
	return map[Factorisation][]chunk.Shape{
		Solve: {{m, n - m}}, Determinant: {{}, {}, {}}, Cholesky: {{n, n}},
		QR: {{m, p}, {p, n}}, CompleteQR: {{m, m}, {m, n}}, Triangle: {{p, n}},
		Symmetric: {{n}, {n, n}}, SymmetricValues: {{n}}, Eigen: {{2 * n}, {n, 2 * n}},
		SVD: {{m, p}, {p}, {p, n}}, CompleteSVD: {{m, m}, {p}, {n, n}}, Singular: {{p}},
	}[f]
}

// maxFactored is the most rows or columns of a factored matrix, so that no size overflows.
const maxFactored = 1 << 28

// Factor takes a stack of matrices of float64, and has a row for each: the parts of its factorisation, one after another.
type Factor struct {
	Kind Factorisation `json:"kind"`
}

func (f Factor) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x := inputs[0]
	if x.DType != chunk.Float64 || x.Rank() != 3 || slices.Min(x.Shape[1:]) < 1 || slices.Max(x.Shape[1:]) > maxFactored {
		return invalid("%.40s needs a stack of matrices of float64, with 1 to %d rows and columns, and has %v", f.Kind, maxFactored, x)
	}
	var length int64
	for _, part := range f.Kind.Parts(x.Shape[1], x.Shape[2]) {
		length += part.Size()
	}
	if length == 0 {
		return invalid("there is no factorisation %.40q of %v", f.Kind, x)
	}
	return chunk.Float64, chunk.Shape{x.Shape[0], length}, nil
}
