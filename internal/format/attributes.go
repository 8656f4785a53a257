package format

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
)

// MaxAttributeBytes is the most that is read of the attributes of one tensor, or of a file's groups. Those that do not fit
// are left out.
const MaxAttributeBytes = 1 << 20

// TypedAttribute is an attribute as HDF5 and NetCDF keep it: an array of numbers of some type, or of strings.
type TypedAttribute struct {
	Name     string
	Shape    chunk.Shape
	DType    chunk.DType // is 0 for strings
	Elements []byte
	Strings  []string
}

// AttributeText returns the attribute with a name if it holds text, and else "".
func AttributeText(attributes []TypedAttribute, name string) string {
	return strings.Join(attributeNamed(attributes, name).Strings, "")
}

func attributeNamed(attributes []TypedAttribute, name string) TypedAttribute {
	if i := slices.IndexFunc(attributes, func(a TypedAttribute) bool { return a.Name == name }); i >= 0 {
		return attributes[i]
	}
	return TypedAttribute{}
}

// AttributesOf returns attributes in JSON, with an array as lists in lists. Complex numbers, which JSON lacks, are left out.
func AttributesOf(typed []TypedAttribute) Attributes {
	attributes := Attributes{}
	for _, a := range typed {
		if a.DType.Kind() != chunk.Complex {
			attributes[a.Name] = a.appendJSON(nil, a.Shape, 0)
		}
	}
	return attributes
}

// appendJSON appends the ith of the arrays of a shape that the attribute has.
func (a TypedAttribute) appendJSON(out []byte, shape chunk.Shape, i int64) json.RawMessage {
	if len(shape) == 0 {
		return append(out, AttributeOf(a.value(i))...)
	} else if shape.Size() == 0 {
		return append(out, "[]"...)
	}
	out = append(out, '[')
	for j := range shape[0] {
		out = append(a.appendJSON(out, shape[1:], i*shape[0]+j), ',')
	}
	return append(out[:len(out)-1], ']')
}

func (a TypedAttribute) value(i int64) any {
	if a.DType == 0 {
		return a.Strings[i]
	}
	switch element := a.Elements[i*a.DType.Size():][:a.DType.Size()]; a.DType.Kind() {
	case chunk.Boolean:
		return element[0] != 0
	case chunk.Signed:
		return convert.From[int64](chunk.Int64, a.DType, element)[0]
	case chunk.Unsigned:
		return convert.From[uint64](chunk.Uint64, a.DType, element)[0]
	default:
		return convert.From[float64](chunk.Float64, a.DType, element)[0]
	}
}

// WithAttributes returns a source with a description, and with the encoding that its CF attributes give.
func WithAttributes(source Prefetched, dimensions []string, typed []TypedAttribute) Source {
	s := described{source, source.Layout(), Description{Dimensions: dimensions, Attributes: AttributesOf(typed)}}
	stored, fills := s.layout.DType, s.description.Attributes["_FillValue"]
	delete(s.description.Attributes, "_FillValue")
	// What decides the encoding differs from what is shown: text is no number, and a fill value may be no element.
	cf := Description{Attributes: maps.Clone(s.description.Attributes)}
	maps.DeleteFunc(cf.Attributes, func(name string, _ json.RawMessage) bool {
		return name != "_Unsigned" && (!slices.Contains(packing, name) || attributeNamed(typed, name).DType == 0)
	})
	if s.description.Attributes["missing_value"] != nil && cf.Attributes["missing_value"] == nil {
		cf.Attributes["missing_value"] = json.RawMessage(`"text"`) // which masks nothing, even if it spells a number, yet gives floats
	}
	if fill := attributeNamed(typed, "_FillValue"); fill.DType == stored && fill.Shape.Size() == 1 {
		cf.FillValue = slices.Clone(fill.Elements)
	} else if numbers := numbersIn(fills); fill.DType != 0 && len(numbers) > 0 {
		if element, exact := ElementOf(stored, numbers[0]); exact || isNaN(stored, element) {
			cf.FillValue = element
		}
		cf.Attributes["missing_value"] = AttributeOf(slices.Concat(numbers, numbersIn(cf.Attributes["missing_value"])))
	}
	s.description.FillValue = cf.FillValue
	s.layout.Encoding = cf.typedEncoding(stored, attributeNamed(typed, "scale_factor").DType, attributeNamed(typed, "add_offset").DType)
	return s
}

type described struct {
	Prefetched
	layout      exec.Layout
	description Description
}

func (d described) Layout() exec.Layout      { return d.layout }
func (d described) Description() Description { return d.description }
