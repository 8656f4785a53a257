package exec

import (
	"strings"

	"outcore/chunk"
)

// Encoding is what a source's CF attributes say of its elements. To decode one, view it as Stored; make it NaN if it is
// among Missing; and compute it times Scale plus Offset, in the type Decoded.
//
// The files of a pattern may each be packed in their own way. Its Encoding then has only Attributes, and another input,
// under DecodedName, decodes each file as it is read.
type Encoding struct {
	// Attributes names the attributes that say so, such as scale_factor.
	Attributes []string `json:"attributes"`
	// Stored has the size of the source's type, and differs from it under _Unsigned.
	Stored  chunk.DType `json:"stored,omitempty"`
	Decoded chunk.DType `json:"decoded,omitempty"`
	// Missing holds elements of the type Stored.
	Missing [][]byte `json:"missing,omitempty"`
	Scale   *float64 `json:"scale,omitempty"`
	Offset  *float64 `json:"offset,omitempty"`
}

// PackedName returns the name of the input that has the stored elements of a source that is decoded as it is read.
func PackedName(name string) string { return "packed(" + name + ")" }

// DecodedName returns the name of an input's decoded values. Those of a pattern whose files are packed unevenly are an
// input of their own.
func DecodedName(name string) string { return "decode(" + name + ")" }

// SourceName is the inverse of PackedName and DecodedName. It returns any other name as it is.
func SourceName(name string) string {
	for _, prefix := range []string{"packed(", "decode("} {
		if inner, is := strings.CutPrefix(name, prefix); is {
			return strings.TrimSuffix(inner, ")")
		}
	}
	return name
}
