package ops

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/expr"
)

// Functions that ask about types, or take bits for another type.

// record is the data of a value that has only attributes.
type record map[string]any

func init() {
	define("view", ".x dtype", viewAs)
	define("finfo", "dtype|type", finfo)
	define("iinfo", "dtype|type|int_type", func(c *call) any {
		d := c.arg("dtype").typeOf()
		if !isInteger(d) {
			c.arg("dtype").mustBe("a type of integers")
		}
		least, greatest := limits(d)
		return record{"bits": big.NewInt(8 * d.Size()), "min": least, "max": greatest, "dtype": d}
	})
	defineVariadic("result_type", "", func(c *call) any {
		items := slices.Clone(c.arg("arrays").each())
		for i, item := range items {
			if !item.isWeak() {
				d := item.typeOf()
				items[i] = item.of(c.g.Constant(d, nil, make([]byte, d.Size())))
			}
		}
		return commonType(items...)
	})
	define("can_cast", "from_ to casting?", func(c *call) any {
		from, to := c.arg("from_").typeOf(), c.arg("to").typeOf()
		switch c.or("casting", "safe").oneOf("no", "equiv", "safe", "same_kind", "unsafe") {
		case "safe":
			return holds(to, from)
		case "same_kind":
			return isSameKind(to, from)
		case "unsafe":
			return true
		}
		return from == to
	})
	define("isdtype", "dtype kind", func(c *call) any {
		d := c.arg("dtype").typeOf()
		return slices.ContainsFunc(c.arg("kind").each(), func(kind value) bool {
			if other, isType := kind.data.(chunk.DType); isType {
				return d == other
			}
			return strings.IndexByte(kinds[kind.oneOf(slices.Sorted(maps.Keys(kinds))...)], byte(d.Kind())) >= 0
		})
	})
}

// kinds has the letters of the families that each of isdtype's names stands for.
var kinds = map[string]string{
	"bool": "b", "signed integer": "i", "unsigned integer": "u", "integral": "iu", "real floating": "f", "complex floating": "c", "numeric": "iufc",
}

// typeOf returns a type, or that of a tensor.
func (v value) typeOf() chunk.DType {
	if v.isTensor() {
		v.notRaw()
		return v.tensor().DType
	}
	return v.dtype(chunk.Float64)
}

// floatFormat is the bits of a float type's fraction, and its greatest exponent.
type floatFormat struct{ fraction, exponent int }

var floatFormats = map[chunk.DType]floatFormat{
	chunk.Float16: {10, 15}, chunk.BFloat16: {7, 127}, chunk.Float32: {23, 127}, chunk.Float64: {52, 1023},
}

func (f floatFormat) largest() float64 { return math.Ldexp(2-math.Ldexp(1, -f.fraction), f.exponent) }

// partOf returns the type of a complex type's parts, or else the type.
func partOf(d chunk.DType) chunk.DType {
	if d.Kind() == chunk.Complex {
		d, _ = chunk.DTypeOf(chunk.Float, d.Size()/2)
	}
	return d
}

func finfo(c *call) any {
	d := partOf(c.arg("dtype").typeOf())
	f, isFloat := floatFormats[d]
	if !isFloat {
		c.arg("dtype").mustBe("a type of floats")
	}
	info := record{"bits": big.NewInt(8 * d.Size()), "dtype": d}
	for name, x := range map[string]float64{
		"eps": math.Ldexp(1, -f.fraction), "max": f.largest(), "min": -f.largest(), "tiny": math.Ldexp(1, 1-f.exponent),
		"smallest_normal": math.Ldexp(1, 1-f.exponent), "smallest_subnormal": math.Ldexp(1, 1-f.exponent-f.fraction),
	} {
		info[name] = x
	}
	for _, name := range slices.Sorted(maps.Keys(info)) { // in a fixed order, which the nodes then have
		if x, isFloat := info[name].(float64); isFloat {
			info[name] = c.g.Literal(d, nil, c.of(x).element(d))
			c.s.spelled[info[name].(*expr.Node)] = c.of(x)
		}
	}
	return info
}

func viewAs(c *call) any {
	x, d := c.arg("x").tensor(), c.arg("dtype").typeOf()
	switch {
	case d == x.DType:
		return x
	case x.Rank() == 0 && d.Size() != x.Size():
		c.fail("a tensor of rank 0 can only be viewed as a type of its own size")
	case x.Rank() == 0:
		return c.g.Reshape(c.use("view", c.g.Flatten(x), d), nil)
	case d == chunk.Bool:
		return c.cast(c.use("view", x, chunk.Uint8), d)
	}
	return c.g.Named("view", expr.Bitcast{DType: d}, x)
}
