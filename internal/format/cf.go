package format

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
)

// packing lists the attributes by which the CF conventions have elements stand for other values.
var packing = []string{"scale_factor", "add_offset", "_FillValue", "missing_value", "_Unsigned"}

// HasPacking reports whether any attribute is one of packing.
func (d Description) HasPacking() bool {
	return slices.ContainsFunc(packing, func(name string) bool { return d.Attributes[name] != nil })
}

// Encoding returns how xarray decodes elements of a type with these attributes, or nil if it leaves them as they are.
// Times stay numbers.
func (d Description) Encoding(stored chunk.DType) *exec.Encoding {
	e := &exec.Encoding{Stored: d.signedness(stored)}
	scale, offset := numbersIn(d.Attributes["scale_factor"]), numbersIn(d.Attributes["add_offset"])
	if len(scale) == 1 {
		e.Scale, e.Attributes = new(floatOf(scale[0])), append(e.Attributes, "scale_factor")
	}
	if len(offset) == 1 {
		e.Offset, e.Attributes = new(floatOf(offset[0])), append(e.Attributes, "add_offset")
	}
	masked := stored != chunk.Bool && d.addMissing(e)
	if e.Stored != stored {
		e.Attributes = append(e.Attributes, "_Unsigned")
	}
	if len(e.Attributes) == 0 {
		return nil
	}
	scaled, inexact := e.Scale != nil || e.Offset != nil, stored.Kind() == chunk.Float || stored.Kind() == chunk.Complex
	missesOnlyNaN := inexact && !masked && (d.FillValue != nil || d.Attributes["missing_value"] != nil)
	switch {
	case stored.Kind() == chunk.Complex, missesOnlyNaN, !scaled && (inexact || !masked):
		e.Decoded = e.Stored
	case !scaled && stored.Size() <= 2:
		e.Decoded = chunk.Float32
	case e.Offset == nil && !masked && !inexact && isInteger(scale[0]): // the result has the type of scale_factor
		e.Decoded = chunk.Int64
	default:
		e.Decoded = chunk.Float64
	}
	return e
}

// typedEncoding is Encoding for a format whose attributes have types, by which xarray may choose float32.
func (d Description) typedEncoding(stored, scale, offset chunk.DType) *exec.Encoding {
	e := d.Encoding(stored)
	if e == nil || e.Scale == nil || scale != chunk.Float32 || e.Decoded != chunk.Float64 {
		return e
	}
	staysFloat64 := stored == chunk.Float64 && e.Missing == nil && (d.FillValue != nil || d.Attributes["missing_value"] != nil)
	needsMoreBits := stored.Size() == 4 && stored.Kind() != chunk.Float
	if !staysFloat64 && (e.Offset == nil || offset == chunk.Float32 && !needsMoreBits) {
		e.Decoded = chunk.Float32
	}
	return e
}

// signedness returns the type that _Unsigned makes of a stored one.
func (d Description) signedness(stored chunk.DType) chunk.DType {
	var unsigned string
	_ = json.Unmarshal(d.Attributes["_Unsigned"], &unsigned) // xarray too ignores any other value
	if stored.Kind() == chunk.Signed && unsigned == "true" {
		stored, _ = chunk.DTypeOf(chunk.Unsigned, stored.Size())
	} else if stored.Kind() == chunk.Unsigned && unsigned == "false" {
		stored, _ = chunk.DTypeOf(chunk.Signed, stored.Size())
	}
	return stored
}

// addMissing adds the elements that stand for missing ones. It reports whether the attributes name anything but NaN,
// which makes the result a float even if no element can equal it, as none equals the text "-1.e+34f".
func (d Description) addMissing(e *exec.Encoding) (masked bool) {
	if d.FillValue != nil && !isNaN(e.Stored, d.FillValue) {
		masked, e.Missing, e.Attributes = true, [][]byte{d.FillValue}, append(e.Attributes, "_FillValue")
	}
	missing := d.Attributes["missing_value"]
	isText := bytes.HasPrefix(missing, []byte(`"`)) && numbersIn(missing) == nil
	numbers := slices.DeleteFunc(numbersIn(missing), func(n string) bool { return math.IsNaN(floatOf(n)) })
	for _, number := range numbers {
		element, exact := ElementOf(e.Stored, number)
		if exact && !slices.ContainsFunc(e.Missing, func(known []byte) bool { return bytes.Equal(known, element) }) {
			e.Missing = append(e.Missing, element)
		}
	}
	if len(numbers) > 0 || isText {
		masked, e.Attributes = true, append(e.Attributes, "missing_value")
	}
	return masked
}

// numbersIn returns the text of the number, or of the numbers in the list, that an attribute holds.
func numbersIn(attribute json.RawMessage) (numbers []string) {
	var items []json.RawMessage
	if json.Unmarshal(attribute, &items) != nil {
		items = []json.RawMessage{attribute}
	}
	for _, item := range items {
		if _, err := strconv.ParseFloat(Unquoted(item), 64); err == nil {
			numbers = append(numbers, Unquoted(item))
		}
	}
	return numbers
}

func floatOf(number string) float64 {
	x, _ := strconv.ParseFloat(number, 64)
	return x
}

func isInteger(number string) bool {
	_, err := strconv.ParseInt(number, 10, 64)
	return err == nil
}

func isNaN(d chunk.DType, element []byte) bool {
	z := convert.From[complex128](chunk.Complex128, d, element)[0]
	return math.IsNaN(real(z)) || math.IsNaN(imag(z))
}

// ElementOf returns the element of a type that is nearest to a number, and whether it equals the number.
func ElementOf(d chunk.DType, number string) (element []byte, exact bool) {
	x := floatOf(number)
	if d.Kind() != chunk.Signed && d.Kind() != chunk.Unsigned {
		element = convert.To(d, chunk.Float64, x)
		return element, convert.From[complex128](chunk.Complex128, d, element)[0] == complex(x, 0)
	}
	n, whole := new(big.Int).SetString(number, 10)
	if !whole {
		if x != math.Trunc(x) || math.IsInf(x, 0) {
			return make([]byte, d.Size()), false
		}
		n, _ = big.NewFloat(x).Int(nil)
	}
	if d.Kind() == chunk.Signed {
		element = convert.To(d, chunk.Int64, n.Int64())
		return element, n.IsInt64() && convert.From[int64](chunk.Int64, d, element)[0] == n.Int64()
	}
	element = convert.To(d, chunk.Uint64, n.Uint64())
	return element, n.IsUint64() && convert.From[uint64](chunk.Uint64, d, element)[0] == n.Uint64()
}

// SameEncoding reports whether equal elements stand for equal values under two encodings.
func SameEncoding(a, b *exec.Encoding) bool {
	if a == nil || b == nil {
		return a == b
	}
	left, right := *a, *b
	left.Attributes, right.Attributes = nil, nil
	return a.Decoded != 0 && reflect.DeepEqual(left, right)
}
