package ops

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"outcore/chunk"
	"outcore/internal/display/pretty"
	"outcore/internal/expr"
	"outcore/internal/lang"
	"outcore/internal/lang/calls"
)

// value is the result of an expression, and the place to point at if it does not suit. Its data is nil for None, or a
// bool, *big.Int, float64, complex128, string, lang.Ellipsis, tuple, list, dict, slice, chunk.DType, module, method,
// *expr.Node or *pending.
type value struct {
	s    *scope
	at   int
	role string // the parameter that it was given for
	data any
}

type (
	tuple []value
	list  []value
	dict  []value // key, value, key, ...
	slice []value // start, stop, step
)

// namedTuple is a tuple whose items are attributes too.
type namedTuple struct {
	names []string
	items tuple
}

// of returns other data at the same place.
func (v value) of(data any) value {
	v.data = data
	return v
}

func (v value) ofShape(shape chunk.Shape) tuple {
	items := make(tuple, len(shape))
	for i, n := range shape {
		items[i] = v.of(big.NewInt(n))
	}
	return items
}

func (v value) fail(format string, args ...any) { v.check(fmt.Errorf(format, args...)) }

// raise is fail for a fault at which NumPy raises another exception than ValueError.
func (v value) raise(e calls.Exception, format string, args ...any) {
	v.check(e.Errorf(format, args...))
}

func (v value) check(err error) {
	if err != nil && v.s.request.Graph != nil { // it has no text to point into
		expr.Fail(err)
	} else if err != nil {
		panic(&lang.Error{Program: v.s.request.Program, At: v.at, Err: err})
	}
}

// mustBe fails because the value is not what its role needs.
func (v value) mustBe(what string) {
	if v.role == "" {
		v.raise(calls.TypeError, "expected %s, not %s", what, v.describe())
	}
	v.raise(calls.TypeError, "%s must be %s, not %s", v.role, what, v.describe())
}

func (v value) isNone() bool { return v.data == nil }

func (v value) isTensor() bool {
	_, is := v.data.(*expr.Node)
	return is
}

// describe names a value in a message.
func (v value) describe() string {
	if x, ok := v.data.(*expr.Node); ok {
		return fmt.Sprintf("a tensor of %v with shape %v", x.DType, x.Shape)
	}
	return v.text(60)
}

// String writes the value as Python does.
func (v value) String() string { return v.text(4096) }

// text writes the value, leaving out what follows about limit bytes.
func (v value) text(limit int) string {
	switch data := v.data.(type) {
	case nil:
		return "None"
	case bool, float64, complex128:
		return pretty.Python(data)
	case string:
		return strconv.Quote(data[:min(len(data), max(limit, 0))])
	case tuple, list, namedTuple:
		items, _ := v.items()
		var parts []string
		for _, item := range items {
			if limit -= 2; limit <= 0 {
				parts = append(parts, "...")
				break
			}
			parts = append(parts, item.text(limit))
			limit -= len(parts[len(parts)-1])
		}
		if _, isList := data.(list); isList {
			return "[" + strings.Join(parts, ", ") + "]"
		} else if len(items) == 1 {
			return "(" + parts[0] + ",)"
		}
		return "(" + strings.Join(parts, ", ") + ")"
	case *big.Int, chunk.DType:
		return fmt.Sprint(data)
	case *expr.Node:
		return "a tensor"
	case method:
		return "the function " + data.name
	case module:
		return "a module"
	case record:
		return "a description of a type"
	case dict:
		return "a dict"
	case slice:
		return "a slice"
	}
	return "..."
}

// items returns the items of a tuple or list. They take its role.
func (v value) items() ([]value, bool) {
	items, ok := v.data.(tuple)
	if listed, isList := v.data.(list); isList {
		items, ok = tuple(listed), true
	} else if named, isNamed := v.data.(namedTuple); isNamed {
		items, ok = named.items, true
	}
	if v.role != "" {
		items = slices.Clone(items)
		for i := range items {
			items[i].role = v.role
		}
	}
	return items, ok
}

// known returns the numbers that a tensor was spelled with, or the number in a tensor of rank 0, or else the value
// itself. Such a number is computed before the plan goes on.
func (v value) known() value {
	x, ok := v.data.(*expr.Node)
	if ok && x.Rank() == 0 && v.s.spelled[x].data == nil && x.DType.Kind() != chunk.Complex {
		bits := v.s.fact(v.s.widened(x))
		v.s.spelled[x] = v.of(map[chunk.Kind]any{
			chunk.Boolean: bits != 0, chunk.Signed: big.NewInt(bits), chunk.Unsigned: new(big.Int).SetUint64(uint64(bits)),
			chunk.Float: math.Float64frombits(uint64(bits)),
		}[x.DType.Kind()])
	}
	if ok && v.s.spelled[x].data != nil {
		return v.of(v.s.spelled[x].data)
	}
	return v
}

// widened returns a real tensor in the type of eight bytes that its value is a fact in.
func (s *scope) widened(x *expr.Node) *expr.Node {
	wide := map[chunk.Kind]chunk.DType{chunk.Unsigned: chunk.Uint64, chunk.Float: chunk.Float64}[x.DType.Kind()]
	return s.g.Cast(x, cmp.Or(wide, chunk.Int64))
}

// extremes returns the least and the greatest element of a real tensor that has some, as numbers, from one scan.
func (v value) extremes(x *expr.Node) (least, greatest value) {
	low, high := v.use("min", x), v.use("max", x)
	v.s.need(v.s.widened(low), v.s.widened(high))
	return v.of(low).known(), v.of(high).known()
}

// each returns the items of a sequence, or else the value alone.
func (v value) each() []value {
	if items, ok := v.known().items(); ok {
		return items
	}
	return []value{v}
}

func (v value) bigInt() *big.Int {
	switch data := v.known().data.(type) {
	case *big.Int:
		return data
	case bool:
		return big.NewInt(map[bool]int64{true: 1}[data])
	}
	v.mustBe("an integer")
	return nil
}

func (v value) integer() int64 {
	n := v.bigInt()
	if !n.IsInt64() {
		v.raise(calls.OverflowError, "%.60s overflows int64", n.String())
	}
	return n.Int64()
}

// count returns an integer that may not be negative.
func (v value) count() int64 {
	n := v.integer()
	if n < 0 {
		v.fail("%s may not be negative, and is %d", v.role, n)
	}
	return n
}

func (v value) float() float64 {
	switch data := v.known().data.(type) {
	case float64:
		return data
	case bool, *big.Int:
		x, _ := v.bigInt().Float64()
		if math.IsInf(x, 0) {
			v.raise(calls.OverflowError, "this integer is too large for a float")
		}
		return x
	}
	v.mustBe("a real number")
	return 0
}

func (v value) complex() complex128 {
	if z, ok := v.known().data.(complex128); ok {
		return z
	}
	return complex(v.float(), 0)
}

// flag returns a truth value. None is false.
func (v value) flag() bool {
	switch v.data.(type) {
	case nil, bool, *big.Int:
	default:
		v.mustBe("True or False")
	}
	return !v.isNone() && v.bigInt().Sign() != 0
}

// oneOf returns a string that is one of the choices.
func (v value) oneOf(choices ...string) string {
	text, ok := v.data.(string)
	if !ok || !slices.Contains(choices, text) {
		v.fail("%s %s is not supported; use one of %s%s", v.role, v.describe(), strings.Join(choices, ", "), lang.Suggest(text, choices))
	}
	return text
}

// dtype returns an element type, or a default for None.
func (v value) dtype(otherwise chunk.DType) chunk.DType {
	switch data := v.data.(type) {
	case nil:
		return otherwise
	case chunk.DType:
		return data
	case string:
		if d, ok := constants[data].(chunk.DType); ok {
			return d
		}
		d, err := chunk.ParseDType(strings.NewReplacer("<", "", "=", "", "|", "", "?", "b1").Replace(data))
		if err != nil {
			v.raise(calls.TypeError, "%v", err)
		}
		return d
	}
	v.mustBe(`a dtype such as "float32"`)
	return 0
}

// axis returns an axis of a tensor of some rank. A negative one counts from the end.
func (v value) axis(rank int) int {
	axis := v.integer()
	if axis < -int64(rank) || axis >= int64(rank) {
		v.raise(calls.AxisError, "axis %d is out of bounds for a tensor of rank %d", axis, rank)
	}
	return (int(axis) + rank) % rank
}

// axes returns one axis or several, none twice. None is all of them.
func (v value) axes(rank int) (axes []int) {
	for axis := 0; v.isNone() && axis < rank; axis++ {
		axes = append(axes, axis)
	}
	for i := 0; !v.isNone() && i < len(v.each()); i++ {
		axis := v.each()[i].axis(rank)
		if slices.Contains(axes, axis) {
			v.fail("axis %d is given twice", axis)
		}
		axes = append(axes, axis)
	}
	return axes
}

// shape returns one length or several as the shape of a tensor of some type.
func (v value) shape(d chunk.DType) chunk.Shape {
	shape := chunk.Shape{}
	for _, item := range v.each() {
		shape = append(shape, item.count())
	}
	v.check(shape.Check(d))
	return shape
}

// resized checks that x can have an axis of the given length, and returns the length.
func (v value) resized(x *expr.Node, axis int, length *big.Int) int64 {
	if !length.IsInt64() {
		v.fail("the result is too large: a length of %.60s overflows int64", length.String())
	}
	v.check(x.Shape.With(axis, length.Int64()).Check(x.DType))
	return length.Int64()
}
