package ops

import (
	"math"
	"math/big"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
)

func init() {
	define("linspace", "start stop num? endpoint? retstep? dtype? axis?", linspace)
	define("eye", "N|n_rows M|n_cols? k? dtype?", eye)
	define("identity", "N|n dtype?", eye)
	defineVariadic("meshgrid", "* indexing? sparse? copy?", meshgrid)
}

// spaced returns start + i * (stop - start) / parts for each of some indices i, rounded as NumPy's linspace does.
func spaced(c *call, start, stop, indices *expr.Node, parts int64, d chunk.DType) *expr.Node {
	distance := c.use("subtract", stop, start)
	y := c.use("multiply", indices, distance)
	if parts > 0 {
		step := c.use("divide", distance, parts)
		vanishes := c.use("any", c.use("equal", step, 0))
		y = c.use("where", vanishes, c.use("multiply", c.use("divide", indices, parts), distance), c.use("multiply", indices, step))
	}
	return rounded(c, c.use("add", y, start), d)
}

// rounded returns x as a type, rounded down if that is of integers.
func rounded(c *call, x *expr.Node, d chunk.DType) *expr.Node {
	if isInteger(d) && x.DType.Kind() == chunk.Float {
		x = c.use("floor", x)
	}
	return c.cast(x, d)
}

func linspace(c *call) any {
	count, endpoint := c.or("num", big.NewInt(50)).count(), c.or("endpoint", true).flag()
	wide := commonType(c.arg("start"), c.arg("stop"), c.of(1.0))
	start, stop, d, parts := c.arg("start").as(wide), c.arg("stop").as(wide), c.arg("dtype").dtype(wide), count
	if endpoint {
		parts--
	}
	distance := c.use("subtract", stop, start)
	indices := c.along(c.use("arange", count), 0, distance.Rank()+1)
	y := spaced(c, start, stop, c.cast(indices, wide), parts, d)
	if endpoint && count > 1 {
		y = c.use("where", c.use("equal", indices, parts), rounded(c, stop, d), y)
	}
	if y = c.g.MoveAxis(y, 0, c.or("axis", false).axis(y.Rank())); !c.arg("retstep").flag() {
		return y
	} else if parts <= 0 {
		return tuple{c.of(y), c.of(math.NaN())}
	}
	return tuple{c.of(y), c.of(c.use("divide", distance, parts))}
}

func eye(c *call) any {
	rows := c.arg("N").count()
	columns := rows
	if !c.arg("M").isNone() {
		columns = c.arg("M").count()
	}
	k := min(max(c.or("k", false).integer(), -rows), columns)
	diagonal := c.use("add", c.along(c.use("arange", rows), 0, 2), k)
	return c.cast(c.use("equal", diagonal, c.use("arange", columns)), c.arg("dtype").dtype(chunk.Float64))
}

func meshgrid(c *call) any {
	items, _ := c.arg("arrays").items()
	swapped := c.or("indexing", "xy").oneOf("xy", "ij") == "xy" && len(items) > 1
	c.check(strided.Ones(len(items)).Check(chunk.Bool))
	var grids tuple
	for axis, item := range items {
		if swapped && axis < 2 {
			axis = 1 - axis
		}
		grids = append(grids, item.of(c.along(c.g.Flatten(item.tensor()), axis, len(items))))
	}
	if c.arg("sparse").flag() {
		return grids
	}
	return broadcastArrays(c, grids)
}
