package expr

import (
	"slices"

	"outcore/chunk"
)

func init() {
	declare[Reduce]("reduce", 1)
	declare[Rolling]("rolling", 1)
	declare[CumulativeSum]("cumsum", 1)
	declare[CumulativeProduct]("cumprod", 1)
	declare[Histogram]("histogram", 1)
	declare[MatMul]("matmul", 2)
}

// Fold is a way to reduce.
type Fold string

// The folds. A NaN wins in Min, Max and their positions, and loses in NaNMin and NaNMax.
const (
	Sum     Fold = "sum"    // as int64, uint64, float64 or complex128
	RealSum Fold = "mean"   // the sum behind a mean: float64 for any real type
	NaNSum  Fold = "nansum" // Sum, without the NaNs of a real type
	NotNaN  Fold = "count"  // the number of elements of a real type that are not NaN
	Product Fold = "prod"   // in the type of Sum
	Min     Fold = "min"
	Max     Fold = "max"
	NaNMin  Fold = "nanmin"
	NaNMax  Fold = "nanmax"
	ArgMin  Fold = "argmin" // along one axis
	ArgMax  Fold = "argmax"
)

// of returns the type that the fold gives, or 0 if it does not apply to a type.
func (f Fold) of(d chunk.DType) chunk.DType {
	isComplex := d.Kind() == chunk.Complex
	switch {
	case f == Sum || f == Product || f == RealSum && isComplex:
		return widest(d)
	case isComplex:
		return 0
	case f == NaNSum:
		return widest(d)
	case f == RealSum:
		return chunk.Float64
	case f == ArgMin || f == ArgMax || f == NotNaN:
		return chunk.Int64
	case f == Min || f == Max || f == NaNMin || f == NaNMax:
		return d
	}
	return 0
}

// OfParts returns the fold that combines the results of f for parts of a lane. Positions have none.
func (f Fold) OfParts() Fold {
	if f == NaNSum || f == NotNaN {
		return Sum
	}
	return f
}

// widest returns the type in which elements are added up.
func widest(d chunk.DType) chunk.DType {
	switch d.Kind() {
	case chunk.Unsigned:
		return chunk.Uint64
	case chunk.Float:
		return chunk.Float64
	case chunk.Complex:
		return chunk.Complex128
	}
	return chunk.Int64
}

// Reduce folds some axes to a length of 1.
type Reduce struct {
	Fold Fold  `json:"fold"`
	Axes []int `json:"axes"`
}

func (r Reduce) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, shape := inputs[0], slices.Clone(inputs[0].Shape)
	if err := checkAxes(x, r.Axes...); err != nil {
		return 0, nil, err
	} else if r.Fold.of(x.DType) == 0 || (r.Fold == ArgMin || r.Fold == ArgMax) && len(r.Axes) != 1 {
		return invalid("%.40s cannot reduce %d axes of %v", r.Fold, len(r.Axes), x.DType)
	}
	for _, axis := range r.Axes {
		shape[axis] = 1
	}
	return r.Fold.of(x.DType), shape, nil
}

// Reduce folds some axes of x to a length of 1.
func (g *Graph) Reduce(fold Fold, x *Node, axes []int) *Node {
	return g.Named(string(fold), Reduce{fold, slices.Sorted(slices.Values(axes))}, x)
}

// Rolling folds each Window of neighbours along an axis.
type Rolling struct {
	Fold   Fold  `json:"fold"`
	Axis   int   `json:"axis"`
	Window int64 `json:"window"`
}

// Rolls reports whether Rolling has a fold for a type.
func Rolls(f Fold, d chunk.DType) bool {
	return f.of(d) != 0 && d.Kind() != chunk.Complex && f != Product && f != ArgMin && f != ArgMax
}

func (r Rolling) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x := inputs[0]
	if err := checkAxes(x, r.Axis); err != nil {
		return 0, nil, err
	} else if !Rolls(r.Fold, x.DType) || r.Window < 1 || r.Window > x.Shape[r.Axis] {
		return invalid("there is no rolling %.40s over %d elements of %v", r.Fold, r.Window, x)
	}
	return r.Fold.of(x.DType), x.Shape.With(r.Axis, x.Shape[r.Axis]-r.Window+1), nil
}

// CumulativeSum is the running sum along an axis, in the type that Sum gives.
type CumulativeSum struct {
	Axis int `json:"axis"`
}

func (c CumulativeSum) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	return widest(inputs[0].DType), inputs[0].Shape, checkAxes(inputs[0], c.Axis)
}

// CumulativeProduct is the running product along an axis, in the type that Product gives.
type CumulativeProduct CumulativeSum

func (c CumulativeProduct) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	return CumulativeSum(c).result(inputs)
}

// Histogram is one row that counts the float64 elements in each of some equal bins. The last bin includes High.
type Histogram struct {
	Bins int64 `json:"bins"`
	Low  Float `json:"low"`
	High Float `json:"high"`
}

// maxBins keeps a row of counts small beside any task.
const maxBins = 1 << 10

func (h Histogram) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	if inputs[0].DType != chunk.Float64 || inputs[0].Shape.Size() == 0 || h.Bins < 1 || h.Bins > maxBins {
		return invalid("a histogram needs some float64, and 1 to %d bins", maxBins)
	}
	return chunk.Int64, chunk.Shape{1, h.Bins}, nil
}

// MatMul multiplies stacks of matrices, of any types, that have the same leading axes.
type MatMul struct {
	DType chunk.DType `json:"dtype"`
}

func (m MatMul) result(inputs []*Node) (chunk.DType, chunk.Shape, error) {
	x, y, rank := inputs[0], inputs[1], inputs[0].Rank()
	if rank < 2 || y.Rank() != rank || !slices.Equal(x.Shape[:rank-2], y.Shape[:rank-2]) || x.Shape[rank-1] != y.Shape[rank-2] {
		return invalid("cannot multiply the shapes %v and %v", x.Shape, y.Shape)
	}
	return m.DType, x.Shape.With(rank-1, y.Shape[rank-1]), nil
}
