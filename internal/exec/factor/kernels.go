package factor

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"

	"outcore/internal/expr"
)

// The faults that a matrix can have.
var (
	ErrSingular    = errors.New("the matrix is singular")
	ErrIndefinite  = errors.New("the matrix is not positive definite")
	ErrUnconverged = errors.New("the matrix has a NaN or an infinity, or its decomposition did not converge")
)

// matrix is dense, in C order.
type matrix struct {
	rows, columns int
	data          []float64
}

func (a matrix) row(i int) []float64 { return a.data[i*a.columns:][:a.columns] }

// finite reports whether LAPACK's iterations can take the elements.
func finite(elements []float64) bool {
	return !slices.ContainsFunc(elements, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
}

// workLength returns the numbers that any kernel may use beside a matrix and its results. That is more than LAPACK's
// least, and enough for its blocked forms.
func workLength(m, n int64) int64 {
	p := min(m, n)
	return max(m, n) + p*p + 72*p + 4096
}

var routines gonum.Implementation

// kernels each write the parts, which are zero, and may overwrite a.
var kernels = map[expr.Factorisation]func(a matrix, parts []matrix, work []float64) error{
	expr.Solve: solve, expr.Determinant: determinant, expr.Cholesky: cholesky,
	expr.QR: qr, expr.CompleteQR: qr, expr.Triangle: qr,
	expr.Symmetric: symmetric, expr.SymmetricValues: symmetric, expr.Eigen: eigen,
	expr.SVD: svd, expr.CompleteSVD: svd, expr.Singular: svd,
}

func solve(a matrix, parts []matrix, _ []float64) error {
	n, x, pivots := a.rows, parts[0], make([]int, a.rows)
	for i := range n {
		copy(x.row(i), a.row(i)[n:])
	}
	if !routines.Dgetrf(n, n, a.data, a.columns, pivots) {
		return ErrSingular
	}
	routines.Dgetrs(blas.NoTrans, n, x.columns, a.data, a.columns, pivots, x.data, x.columns)
	return nil
}

func determinant(a matrix, parts []matrix, _ []float64) error {
	sign, logarithm, pivots := 1.0, 0.0, make([]int, a.rows)
	if !routines.Dgetrf(a.rows, a.rows, a.data, a.rows, pivots) {
		parts[1].data[0] = math.Inf(-1)
		return nil
	}
	fraction, exponent := 1.0, 0 // of the product, which then overflows only if the determinant does
	for i, pivot := range pivots {
		d := a.row(i)[i]
		if (pivot != i) != (d < 0) {
			sign = -sign
		}
		logarithm += math.Log(math.Abs(d))
		scaled, power := math.Frexp(fraction * math.Abs(d))
		fraction, exponent = scaled, exponent+power
	}
	parts[0].data[0], parts[1].data[0], parts[2].data[0] = sign, logarithm, sign*math.Ldexp(fraction, exponent)
	return nil
}

// lower copies the lower triangle of a square matrix.
func lower(dst, a matrix) {
	for i := range a.rows {
		copy(dst.row(i), a.row(i)[:i+1])
	}
}

func cholesky(a matrix, parts []matrix, _ []float64) error {
	if !routines.Dpotrf(blas.Lower, a.rows, a.data, a.rows) {
		return ErrIndefinite
	}
	lower(parts[0], a)
	return nil
}

func qr(a matrix, parts []matrix, work []float64) error {
	p, r := min(a.rows, a.columns), parts[len(parts)-1]
	scales, work := work[:p], work[p:]
	routines.Dgeqrf(a.rows, a.columns, a.data, a.columns, scales, work, len(work))
	for i := range p {
		copy(r.row(i)[i:], a.row(i)[i:])
	}
	if len(parts) == 2 {
		q := parts[0]
		for i := range a.rows {
			copy(q.row(i), a.row(i)[:p])
		}
		routines.Dorgqr(q.rows, q.columns, p, q.data, q.columns, scales, work, len(work))
	}
	return nil
}

func symmetric(a matrix, parts []matrix, work []float64) error {
	for i := range a.rows {
		if !finite(a.row(i)[:i+1]) {
			return ErrUnconverged
		}
	}
	job := lapack.EVNone
	if len(parts) == 2 {
		lower(parts[1], a)
		job, a = lapack.EVCompute, parts[1]
	}
	if !routines.Dsyev(job, blas.Lower, a.rows, a.data, a.rows, parts[0].data, work, len(work)) {
		return ErrUnconverged
	}
	if a.rows == 1 && job == lapack.EVCompute {
		a.data[0] = 1
	}
	return nil
}

func eigen(a matrix, parts []matrix, work []float64) error {
	n := a.rows
	re, im, vectors, work := work[:n], work[n:2*n], matrix{n, n, work[2*n:][:n*n]}, work[2*n+n*n:]
	if !finite(a.data) || routines.Dgeev(lapack.LeftEVNone, lapack.RightEVCompute, n, a.data, n, re, im, nil, 1, vectors.data, n, work, len(work)) > 0 {
		return ErrUnconverged
	}
	for j := range n {
		parts[0].data[2*j], parts[0].data[2*j+1] = re[j], im[j]
		for i := range n { // a conjugate pair shares two columns: the real parts, and the imaginary parts of the first
			from, to := vectors.row(i), parts[1].row(i)[2*j:]
			switch {
			case im[j] == 0:
				to[0] = from[j]
			case im[j] > 0:
				to[0], to[1] = from[j], from[j+1]
			default:
				to[0], to[1] = from[j-1], -from[j]
			}
		}
	}
	return nil
}

func svd(a matrix, parts []matrix, work []float64) error {
	job, u, values, vt := lapack.SVDNone, matrix{columns: 1}, parts[0], matrix{columns: 1}
	if len(parts) == 3 {
		job, u, values, vt = lapack.SVDStore, parts[0], parts[1], parts[2]
		if u.columns == a.rows && vt.rows == a.columns {
			job = lapack.SVDAll
		}
	}
	if !finite(a.data) || !routines.Dgesvd(job, job, a.rows, a.columns, a.data, a.columns, values.data, u.data, u.columns, vt.data, vt.columns, work, len(work)) {
		return ErrUnconverged
	}
	return nil
}
