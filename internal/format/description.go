package format

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
)

// Attributes are values in JSON, as DecodeJSON and AttributeOf give them.
type Attributes = map[string]json.RawMessage

// Description is what a file says of a tensor besides its elements. A source that has one has a method Description.
// One that decodes its elements as it reads them leaves out the attributes that it has applied, and FillValue.
type Description struct {
	// Dimensions names each axis, or is nil. An axis without a name has an empty one.
	Dimensions []string `json:"dimensions,omitempty"`
	// Attributes are without _FillValue, the names of dimensions, and what else the format's own library hides.
	Attributes Attributes `json:"attributes,omitempty"`
	// FillValue is the element that stands for a missing one, which the CF conventions call _FillValue.
	FillValue []byte `json:"fill_value,omitempty"`
}

// Describe returns what a source's file says of it, which may be nothing.
func Describe(source Source) Description {
	if described, ok := source.(interface{ Description() Description }); ok {
		return described.Description()
	}
	return Description{}
}

// Common returns what two descriptions agree on.
func (d Description) Common(other Description) Description {
	if !slices.Equal(d.Dimensions, other.Dimensions) {
		d.Dimensions = nil
	}
	if !bytes.Equal(d.FillValue, other.FillValue) {
		d.FillValue = nil
	}
	d.Attributes = maps.Clone(d.Attributes)
	maps.DeleteFunc(d.Attributes, func(name string, value json.RawMessage) bool { return !EqualJSON(value, other.Attributes[name]) })
	return d
}

// Decoded returns the description of the values that packed elements stand for. Its attributes are a copy, and not nil.
func (d Description) Decoded() Description {
	decoded := Description{Dimensions: d.Dimensions, Attributes: Attributes{}}
	for name, value := range d.Attributes {
		if !slices.Contains(packing, name) {
			decoded.Attributes[name] = value
		}
	}
	return decoded
}

// Bytes returns about the memory that the attributes take.
func (d Description) Bytes() (size int64) {
	for name, value := range d.Attributes {
		size += int64(len(name) + len(value))
	}
	return size
}
