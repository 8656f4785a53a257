package ops

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math/big"
	"strconv"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/expr"
	"outcore/internal/lang"
	"outcore/internal/lang/calls"
)

// The JSON forms of a session's arguments and results, which package calls describes.

// maxKnown is the most elements of a literal that can stand where a function needs numbers, such as the q of a quantile.
const maxKnown = 4096

func (s *session) arguments(here value, c calls.Call) (positional []value, named map[string]value) {
	var listed []any
	var keywords map[string]any
	here.check(decodeExactly(c.Arguments, &listed))
	here.check(decodeExactly(c.Keywords, &keywords))
	named = make(map[string]value, len(keywords))
	for name, item := range keywords {
		named[name] = s.argument(here, item)
	}
	return s.each(here, listed), named
}

// decodeExactly keeps the text of numbers. Empty text leaves the target as it is.
func decodeExactly(text []byte, target any) error {
	if len(text) == 0 {
		return nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}

// part returns a part of an argument, which must have some type.
func part[T any](here value, item any) T {
	typed, ok := item.(T)
	if !ok {
		here.fail("an argument is malformed at %.40v", item)
	}
	return typed
}

func (s *session) each(here value, items any) []value {
	listed := part[[]any](here, items)
	values := make([]value, len(listed))
	for i, item := range listed {
		values[i] = s.argument(here, item)
	}
	return values
}

func (s *session) argument(here value, item any) value {
	switch item := item.(type) {
	case json.Number:
		if strings.ContainsAny(string(item), ".eE") {
			return here.of(parseFloat(here, string(item)))
		} else if len(item) > maxBits/3 {
			here.raise(calls.OverflowError, "an integer of %d digits is too large", len(item))
		}
		n, _ := new(big.Int).SetString(string(item), 10)
		return here.of(n)
	case []any:
		return here.of(list(s.each(here, item)))
	case map[string]any:
		return here.of(s.tagged(here, item))
	}
	return here.of(item)
}

func parseFloat(here value, text any) float64 {
	x, err := strconv.ParseFloat(part[string](here, text), 64)
	here.check(err)
	return x
}

// tagged returns the data of an argument that is an object.
func (s *session) tagged(here value, object map[string]any) any {
	switch {
	case object["value"] != nil:
		n, err := s.Node(s.argument(here, object["value"]).integer())
		here.check(err)
		return here.withNumbers(n)
	case object["array"] != nil:
		elements, err := base64.StdEncoding.DecodeString(part[string](here, object["array"]))
		here.check(err)
		d := here.of(part[string](here, object["dtype"])).dtype(0)
		return here.withNumbers(s.s.g.Literal(d, s.argument(here, object["shape"]).shape(d), elements))
	case object["tuple"] != nil:
		return tuple(s.each(here, object["tuple"]))
	case object["slice"] != nil:
		if bounds := s.each(here, object["slice"]); len(bounds) == 3 {
			return slice(bounds)
		}
	case object["dict"] != nil:
		if items := s.each(here, object["dict"]); len(items)%2 == 0 {
			return dict(items)
		}
	case object["float"] != nil:
		return parseFloat(here, object["float"])
	case object["complex"] != nil:
		if parts := part[[]any](here, object["complex"]); len(parts) == 2 {
			return complex(parseFloat(here, parts[0]), parseFloat(here, parts[1]))
		}
	case object["dtype"] != nil:
		return here.of(part[string](here, object["dtype"])).dtype(0)
	case object["ellipsis"] != nil:
		return lang.Ellipsis{}
	}
	here.fail("an argument is malformed at %.40v", object)
	return nil
}

// withNumbers returns a node. If it is a short literal, its numbers are known for the rest of the call.
func (v value) withNumbers(x *expr.Node) *expr.Node {
	literal, ok := x.Op.(expr.Literal)
	if count := x.Shape.Size(); !ok || count == 0 || count > maxKnown {
		return x
	}
	var items []value
	switch x.DType.Kind() {
	case chunk.Boolean:
		items = numbersOf(v, x.DType, chunk.Int64, literal.Elements, func(n int64) any { return n != 0 })
	case chunk.Signed:
		items = numbersOf(v, x.DType, chunk.Int64, literal.Elements, func(n int64) any { return big.NewInt(n) })
	case chunk.Unsigned:
		items = numbersOf(v, x.DType, chunk.Uint64, literal.Elements, func(n uint64) any { return new(big.Int).SetUint64(n) })
	case chunk.Float:
		items = numbersOf(v, x.DType, chunk.Float64, literal.Elements, func(n float64) any { return n })
	default:
		items = numbersOf(v, x.DType, chunk.Complex128, literal.Elements, func(n complex128) any { return n })
	}
	for axis := x.Rank() - 1; axis >= 0; axis-- {
		length := int(x.Shape[axis])
		rows := make([]value, len(items)/length)
		for i := range rows {
			rows[i] = v.of(list(items[i*length:][:length:length]))
		}
		items = rows
	}
	v.s.spelled[x] = items[0]
	return x
}

func numbersOf[T int64 | uint64 | float64 | complex128](v value, from, wide chunk.DType, elements []byte, data func(T) any) (items []value) {
	for _, n := range convert.From[T](wide, from, elements) {
		items = append(items, v.of(data(n)))
	}
	return items
}

// result returns the JSON form of a value, and gives each tensor in it a number.
func (s *session) result(v value) any {
	all := func(items []value) []any {
		results := make([]any, len(items))
		for i, item := range items {
			results[i] = s.result(item)
		}
		return results
	}
	switch data := v.data.(type) {
	case nil, bool, string, *big.Int:
		return data
	case *expr.Node:
		return s.hold(data)
	case float64:
		return map[string]any{"float": expr.Float(data)}
	case complex128:
		return map[string]any{"complex": []expr.Float{expr.Float(real(data)), expr.Float(imag(data))}}
	case chunk.DType:
		return map[string]any{"dtype": data}
	case list:
		return all(data)
	case tuple:
		return map[string]any{"tuple": all(data)}
	case namedTuple:
		return map[string]any{"tuple": all(data.items), "names": data.names}
	}
	v.raise(calls.NotImplementedError, "%s cannot be the result of a call", v.describe())
	return nil
}
