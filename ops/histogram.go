package ops

import (
	"math"
	"math/big"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/expr"
)

func init() {
	define("histogram", "x|a bins? range? density? weights?", func(c *call) any {
		x := samplesOf(c, c.arg("x").tensor())
		bins := histogramBins(c, x)
		weights := c.arg("weights")
		if !weights.isNone() {
			weights = weights.of(samplesOf(c, weights.weightsFor(c.arg("x").tensor())))
		}
		counts := c.countBins(bins.of(x), bins.count(), weights)
		if c.arg("density").flag() {
			counts = c.use("divide", c.use("divide", counts, c.cast(c.use("diff", bins.edges), chunk.Float64)), c.use("sum", counts))
		}
		return tuple{c.of(counts), c.of(bins.edges)}
	})
	define("histogram_bin_edges", "x|a bins? range? weights?", func(c *call) any {
		return histogramBins(c, samplesOf(c, c.arg("x").tensor())).edges
	})
	define("histogram2d", "x y bins? range? density? weights?", histogram2D)
}

// samplesOf returns a tensor with at least one axis, and numbers in the place of booleans.
func samplesOf(c *call, x *expr.Node) *expr.Node {
	if x.DType == chunk.Bool {
		x = c.cast(x, chunk.Uint8)
	}
	if x.Rank() == 0 {
		return c.g.Flatten(x)
	}
	return x
}

// binning is the bins along one axis of a histogram.
type binning struct {
	*call
	edges *expr.Node
	even  bool
}

func (b binning) count() int64 { return b.edges.Shape[0] - 1 }

// of returns the bin of each element. That of an element in none is negative, or the number of bins.
func (b binning) of(x *expr.Node) *expr.Node {
	if b.even && b.count() <= expr.MaxEvenBins {
		return b.g.Add(expr.Bin{}, b.cast(b.edges, chunk.Float64), b.cast(x, chunk.Float64))
	}
	last := b.g.Reshape(b.g.Slice(b.edges, 0, b.count(), 1, 1), nil)
	return b.use("where", b.use("equal", x, last), b.count()-1, b.use("subtract", b.search(b.edges, x, true), 1))
}

// countBins returns the number of labels that name each bin, or the sum of their weights.
func (c *call) countBins(labels *expr.Node, count int64, weights value) *expr.Node {
	if weights.isNone() {
		return c.g.Named(c.name, expr.GroupCount{Size: count}, labels)
	}
	w := weights.tensor()
	return c.cast(c.g.Named(c.name, expr.GroupReduce{Groups: expr.Groups{Size: count}, Fold: "sum"}, w, labels), w.DType)
}

func histogramBins(c *call, x *expr.Node) binning {
	bins := c.or("bins", big.NewInt(10))
	c.arg("x").ordered(c.name, x.DType)
	if isEdges(bins) {
		return listedBins(c, bins)
	}
	span := spanOf(c, x, c.arg("range"))
	if _, named := bins.data.(string); named {
		bins = bins.of(estimateBins(c, bins, x, span))
	}
	d := inexact(commonType(span.low, span.high, c.of(x)))
	b := binning{c, c.cast(evenEdges(c, bins, span), d), true}

	// Edges that lie more than a few of the type's steps apart are surely distinct.
	largest, step := max(math.Abs(span.low.float()), math.Abs(span.high.float())), (span.high.float()-span.low.float())/float64(b.count())
	if apart := roundTo(d, largest+step/8) > roundTo(d, largest) && !math.IsInf(step, 0); !apart && c.everNeighbours(">=", b.edges) {
		bins.fail("%v has too few values from %v to %v for %d bins", d, span.low.known(), span.high.known(), b.count())
	}
	return b
}

func roundTo(d chunk.DType, x float64) float64 {
	return convert.From[float64](chunk.Float64, d, convert.To(d, chunk.Float64, x))[0]
}

// isEdges reports whether a bins argument lists edges.
func isEdges(bins value) bool {
	_, listed := bins.items()
	return listed || bins.isTensor() && bins.tensor().Rank() > 0
}

func listedBins(c *call, bins value) binning {
	edges := bins.vector()
	if bins.ordered(c.name, edges.DType); edges.Shape[0] == 0 || c.everNeighbours(">", edges) {
		bins.fail("the edges of bins must be at least one, and must never fall")
	}
	return binning{c, edges, false}
}

// span is the range that even bins cover. Each end is a Python number, or a tensor whose value is known.
type span struct{ low, high value }

// spanOf returns the range that is given, or else that of x.
func spanOf(c *call, x *expr.Node, given value) span {
	s := span{c.of(new(big.Int)), c.of(big.NewInt(1))}
	typed := func(number value, d chunk.DType) value {
		end := c.g.Constant(d, nil, number.element(d))
		c.s.spelled[end] = number
		return c.of(end)
	}
	if !given.isNone() {
		ends := given.each()
		if len(ends) != 2 {
			given.mustBe("a pair of numbers")
		}
		if s = (span{ends[0], ends[1]}); s.low.float() > s.high.float() {
			given.fail("range must not end before it starts")
		}
	} else if x.Shape.Size() > 0 {
		least, greatest := c.extremes(x)
		s = span{typed(least, x.DType), typed(greatest, x.DType)}
	}
	low, high := s.low.float(), s.high.float()
	if math.IsNaN(low) || math.IsNaN(high) || math.IsInf(low, 0) || math.IsInf(high, 0) {
		c.fail("%s cannot divide the range from %v to %v, which is not finite; give it a finite range", c.name, s.low.known(), s.high.known())
	} else if low < high {
		return s
	} else if s.low.isWeak() && s.high.isWeak() {
		return span{c.of(low - 0.5), c.of(high + 0.5)}
	}
	d := inexact(commonType(s.low, s.high))
	return span{typed(c.of(roundTo(d, low-0.5)), d), typed(c.of(roundTo(d, high+0.5)), d)}
}

// evenEdges divides a span into some number of bins.
func evenEdges(c *call, bins value, s span) *expr.Node {
	if bins.integer() < 1 {
		bins.mustBe("at least 1")
	}
	return c.use("linspace", s.low, s.high, bins.groupCount(bins.bigInt())+1)
}

// estimateBins returns the number of bins by one of NumPy's rules for their width.
func estimateBins(c *call, rule value, x *expr.Node, s span) *big.Int {
	name := rule.oneOf("auto", "fd", "doane", "scott", "rice", "sturges", "sqrt")
	if !c.arg("weights").isNone() {
		rule.fail("a rule cannot choose the bins of weighted values")
	}
	if !c.arg("range").isNone() {
		x = c.g.Flatten(x)
		x = c.masked(x, 0, c.use("bitwise_and", c.use("greater_equal", x, s.low), c.use("less_equal", x, s.high)))
	}
	if x.Shape.Size() == 0 {
		return big.NewInt(1)
	}
	least, greatest := c.extremes(x)
	n, extent := float64(x.Shape.Size()), roundTo(inexact(x.DType), greatest.float()-least.float())
	number := func(y *expr.Node) float64 { return c.of(y).float() }
	byQuartiles := func() float64 {
		quartiles := c.use("percentile", x, list{c.of(25.0), c.of(75.0)})
		return 2 * number(c.g.Reshape(c.use("diff", quartiles), nil)) / math.Cbrt(n)
	}
	var width float64
	switch sturges := extent / (math.Log2(n) + 1); name {
	case "sturges":
		width = sturges
	case "sqrt":
		width = extent / math.Sqrt(n)
	case "rice":
		width = extent / (2 * math.Cbrt(n))
	case "scott":
		width = math.Cbrt(24*math.Sqrt(math.Pi)/n) * number(c.use("std", x))
	case "fd":
		width = byQuartiles()
	case "auto":
		width = min(max(byQuartiles(), extent/math.Sqrt(n)/2), sturges)
	case "doane":
		if n > 2 && extent > 0 {
			skew := number(c.use("mean", c.use("power", c.use("divide", c.use("subtract", x, c.use("mean", x)), c.use("std", x)), 3)))
			width = extent / (1 + math.Log2(n) + math.Log2(1+math.Abs(skew)/math.Sqrt(6*(n-2)/((n+1)*(n+3)))))
		}
	}
	if width == 0 {
		return big.NewInt(1)
	} else if isInteger(x.DType) {
		width = max(width, 1)
	}
	d := inexact(commonType(s.low, s.high))
	return c.of(math.Ceil(roundTo(d, s.high.float()-s.low.float()) / width)).truncated(chunk.Int64)
}

func histogram2D(c *call) any {
	x, y := c.arg("x").vector(), c.arg("y").vector()
	if x.Shape[0] != y.Shape[0] {
		c.arg("y").fail("x has %d elements, and y has %d", x.Shape[0], y.Shape[0])
	}
	d, given, ranges := promote(x.DType, y.DType), c.or("bins", big.NewInt(10)), []value{c.value, c.value}
	c.ordered(c.name, d)
	bins := given.each()
	if given.isTensor() && len(bins) == 1 && isEdges(given) && given.tensor().Shape[0] == 2 {
		bins = []value{given.of(index(given, c.of(new(big.Int)))), given.of(index(given, c.of(big.NewInt(1))))}
	} else if len(bins) != 2 {
		bins = []value{given, given}
	}
	if !c.arg("range").isNone() {
		if ranges = c.arg("range").each(); len(ranges) != 2 {
			c.arg("range").mustBe("a pair of ranges")
		}
	}
	var axes [2]binning
	var labels [2]*expr.Node
	for i, samples := range []*expr.Node{x, y} {
		if samples = samplesOf(c, c.cast(samples, d)); isEdges(bins[i]) {
			axes[i] = listedBins(c, bins[i])
		} else {
			axes[i] = binning{c, evenEdges(c, bins[i], spanOf(c, samples, ranges[i])), true}
		}
		labels[i] = c.cast(axes[i].of(samples), chunk.Int64)
	}

	// A row outside the bins gives a label outside them by itself.
	shape := chunk.Shape{axes[0].count(), axes[1].count()}
	size := c.groupCount(new(big.Int).Mul(big.NewInt(shape[0]), big.NewInt(shape[1])))
	inside := c.use("less", c.cast(labels[1], chunk.Uint64), shape[1])
	cells := c.use("where", inside, c.use("add", c.use("multiply", labels[0], shape[1]), labels[1]), -1)
	weights := c.arg("weights")
	if !weights.isNone() {
		if weights.weightsFor(x).DType.Kind() == chunk.Complex {
			weights.mustBe("real")
		}
		weights = weights.of(weights.as(chunk.Float64))
	}
	counts := c.cast(c.g.Reshape(c.countBins(cells, size, weights), shape), chunk.Float64)
	if c.arg("density").flag() {
		heights := c.g.Reshape(c.use("diff", axes[0].edges), slices.Concat(shape[:1], chunk.Shape{1}))
		counts = c.use("divide", c.use("divide", c.use("divide", counts, heights), c.use("diff", axes[1].edges)), c.use("sum", counts))
	}
	return tuple{c.of(counts), c.of(axes[0].edges), c.of(axes[1].edges)}
}
