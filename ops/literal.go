package ops

import (
	"math"
	"math/big"
	"math/cmplx"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/expr"
	"outcore/internal/lang/calls"
)

// maxSpelled is the most numbers that nested lists may hold. Names and list arithmetic let a short program spell many.
const maxSpelled = 1 << 17

// nested returns the shape of a number or of nested sequences, and their items in C order.
func (v value) nested() (shape chunk.Shape, flat []value) {
	flat = []value{v}
	for len(flat) > 0 {
		first, deeper := flat[0].known().items()
		var next []value
		for _, item := range flat {
			items, ok := item.known().items()
			if ok != deeper || len(items) != len(first) {
				item.fail("the lists here are ragged: every item at one depth must have the same length")
			}
			if next = append(next, items...); len(next) > maxSpelled {
				v.fail("lists may hold at most %d numbers; keep more in a file", maxSpelled)
			}
		}
		if !deeper {
			break
		}
		shape, flat = append(shape, int64(len(first))), next
		v.check(shape.Check(chunk.Bool))
	}
	return shape, flat
}

// naturalType returns the type that NumPy gives a Python number.
func (v value) naturalType() chunk.DType {
	switch data := v.known().data.(type) {
	case bool:
		return chunk.Bool
	case *big.Int:
		if data.IsUint64() && !data.IsInt64() {
			return chunk.Uint64
		}
		return chunk.Int64
	case float64:
		return chunk.Float64
	case complex128:
		return chunk.Complex128
	}
	v.mustBe("a tensor or a number")
	return 0
}

// limits returns the least and the greatest value of an integer type.
func limits(d chunk.DType) (least, greatest *big.Int) {
	least, greatest = new(big.Int), new(big.Int).Lsh(big.NewInt(1), uint(8*d.Size()))
	switch d.Kind() {
	case chunk.Signed:
		least.Neg(greatest.Rsh(greatest, 1))
	case chunk.Boolean:
		greatest.SetInt64(2)
	}
	return least, greatest.Sub(greatest, big.NewInt(1))
}

func isInteger(d chunk.DType) bool { return d.Kind() == chunk.Signed || d.Kind() == chunk.Unsigned }

func fits(n *big.Int, d chunk.DType) bool {
	least, greatest := limits(d)
	return n.Cmp(least) >= 0 && n.Cmp(greatest) <= 0
}

// lowBits returns an integer modulo 2^64.
func lowBits(n *big.Int) uint64 {
	return new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
}

// truncated returns a number without its fraction.
func (v value) truncated(d chunk.DType) *big.Int {
	x, ok := v.known().data.(float64)
	if !ok {
		return v.bigInt()
	}
	if math.IsNaN(x) || math.IsInf(x, 0) {
		v.fail("%v has no value in %v", v, d)
	}
	n, _ := big.NewFloat(x).Int(nil)
	return n
}

// element returns a number as an element of a type. A fraction is truncated for an integer type, and an integer
// outside its range is refused.
func (v value) element(d chunk.DType) []byte {
	if v.naturalType() == chunk.Complex128 && d.Kind() != chunk.Complex && d != chunk.Bool {
		v.raise(calls.TypeError, "the complex number %v has no value in %v", v, d)
	}
	if !isInteger(d) {
		return convert.To(d, chunk.Complex128, v.complex())
	}
	n := v.truncated(d)
	if !fits(n, d) {
		v.raise(calls.OverflowError, "%s is outside the range of %v", v.describe(), d)
	}
	return convert.To(d, chunk.Uint64, lowBits(n))
}

// exactElement is element, and also refuses a finite number that would become an infinity.
func (v value) exactElement(d chunk.DType) []byte {
	element := v.element(d)
	if cmplx.IsInf(convert.From[complex128](chunk.Complex128, d, element)[0]) && !cmplx.IsInf(v.complex()) {
		v.raise(calls.OverflowError, "%s is outside the range of %v", v.describe(), d)
	}
	return element
}

// tensor returns a tensor, or makes one of a number or of nested sequences.
func (v value) tensor() *expr.Node {
	if x, ok := v.data.(*expr.Node); ok {
		return x
	}
	if items, _ := v.items(); slices.ContainsFunc(items, func(item value) bool { return item.holdsTensor(chunk.MaxRank) }) {
		return v.use("stack", v)
	}
	return v.spell(0)
}

// holdsTensor reports whether the value is a tensor, or its first item holds one, down to some depth.
func (v value) holdsTensor(depth int) bool {
	items, _ := v.items()
	return v.isTensor() || depth > 0 && len(items) > 0 && items[0].holdsTensor(depth-1)
}

// spell makes a tensor of a number or of nested sequences. With a type of 0, it takes the one that holds them all.
func (v value) spell(d chunk.DType) *expr.Node {
	shape, flat := v.nested()
	if d == 0 {
		if d = chunk.Bool; len(flat) == 0 {
			d = chunk.Float64
		}
		for _, item := range flat {
			if x, ok := item.data.(*expr.Node); ok {
				d = promote(d, x.DType)
			} else {
				d = promote(d, item.naturalType())
			}
		}
	}
	var elements []byte
	for _, item := range flat {
		elements = append(elements, item.element(d)...)
	}
	x := v.s.g.Literal(d, shape, elements)
	if !slices.ContainsFunc(flat, func(item value) bool { return rung(item.naturalType()) != rung(d) }) && (rung(d) < 2 || d == chunk.Float64) {
		v.s.spelled[x] = v.known()
	}
	return x
}
