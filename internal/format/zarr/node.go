package zarr

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"syscall"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/exec/convert"
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// The names of metadata.
const (
	zarrJSON  = "zarr.json" // all of version 3
	zArray    = ".zarray"
	zGroup    = ".zgroup"
	zAttrs    = ".zattrs"
	zMetadata = ".zmetadata"
)

// The attributes in which xarray keeps what a version of Zarr has no field for.
const (
	dimensionsAttribute = "_ARRAY_DIMENSIONS" // version 2
	fillAttribute       = "_FillValue"        // version 3
)

// jsonObject is a document whose values stay as they were written.
type jsonObject = map[string]json.RawMessage

// jsonOf encodes a value that is known to have a JSON form.
func jsonOf(v any) json.RawMessage {
	data, _ := json.Marshal(v)
	return data
}

// objectOf is jsonOf for each field of a document.
func objectOf(fields object) jsonObject {
	document := jsonObject{}
	for name, value := range fields {
		document[name] = jsonOf(value)
	}
	return document
}

// node is an array or a group, and the name of its metadata.
type node struct {
	document string
	metadata []byte
	group    bool
	// unreadable is why the metadata could not be had, or nil.
	unreadable error
}

func getMetadata(ctx context.Context, bucket objects.Bucket, key string) ([]byte, error) {
	data, err := objects.Get(ctx, bucket, key, format.MaxMetadata)
	if errors.Is(err, syscall.ENOTDIR) {
		return nil, fs.ErrNotExist
	} else if len(data) > format.MaxMetadata {
		return nil, fmt.Errorf("%s is above the limit of %d bytes", key, format.MaxMetadata)
	}
	return data, err
}

// getObject reads a document, and returns nil if there is none.
func getObject(ctx context.Context, bucket objects.Bucket, key string) (document jsonObject, err error) {
	data, err := getMetadata(ctx, bucket, key)
	if err != nil {
		return nil, host.IgnoreMissing(err)
	} else if err := format.DecodeJSON(data, &document); err != nil {
		return nil, fmt.Errorf("%s is not valid: %w", key, err)
	}
	return document, nil
}

// findNode returns what is under a key, or an error that matches fs.ErrNotExist.
func findNode(ctx context.Context, bucket objects.Bucket, key string) (n node, err error) {
	var denied error // where S3 may not be listed, the names that the node does not have are denied
	for _, name := range []string{zarrJSON, zArray, zGroup} {
		n.document = path.Join(key, name)
		if n.metadata, err = getMetadata(ctx, bucket, n.document); errors.Is(err, objects.ErrDeniedOrAbsent) {
			denied = cmp.Or(denied, err)
		} else if !errors.Is(err, fs.ErrNotExist) {
			var kind struct {
				NodeType string `json:"node_type"`
			}
			_ = format.DecodeJSON(n.metadata, &kind) // parsing it as an array reports what is wrong
			n.group = name == zGroup || kind.NodeType == "group"
			return n, err
		}
	}
	return n, cmp.Or(denied, fs.ErrNotExist)
}

// nodeAt is findNode for a path.
func nodeAt(ctx context.Context, place string) (objects.Bucket, node, error) {
	bucket, err := objects.At(place)
	if err != nil {
		return nil, node{}, err
	}
	n, err := findNode(ctx, bucket, "")
	return bucket, n, err
}

func (n node) version() int {
	if path.Base(n.document) == zarrJSON {
		return 3
	}
	return 2
}

// parse reads the metadata of an array of numbers or strings.
func (n node) parse() (*array, error) {
	if n.unreadable != nil {
		return nil, n.unreadable
	} else if n.version() == 2 {
		return parseVersion2(n.metadata)
	}
	return parseVersion3(n.metadata)
}

// array is parse for numbers alone.
func (n node) array() (*array, error) {
	a, err := n.parse()
	if a != nil && a.text != nil {
		return nil, fmt.Errorf("unsupported dtype: it holds strings, %w", format.ErrNotNumbers)
	}
	return a, err
}

// outline is what can be told of any array, also one whose elements cannot be read.
type outline struct {
	shape chunk.Shape
	// firstKey is that of the first chunk.
	firstKey   string
	dimensions []string // nil, or one for each axis
	attributes jsonObject
	hasFill    bool
	fresh      bool // it is one of the job's own
	// variable has its elements, if it is one of the job's own variables.
	variable *format.Variable
}

var errNoArray = errors.New("it exists and is not a Zarr array")

func (n node) outline(ctx context.Context, bucket objects.Bucket) (o outline, err error) {
	var m struct {
		Shape      chunk.Shape
		Attributes json.RawMessage
		Dimensions json.RawMessage `json:"dimension_names"`
		Fill       json.RawMessage `json:"fill_value"`
		Keys       named           `json:"chunk_key_encoding"`
		Separator  string          `json:"dimension_separator"`
	}
	if n.group || format.DecodeJSON(n.metadata, &m) != nil || m.Shape == nil {
		return o, errNoArray
	}
	o.shape, o.hasFill = m.Shape, m.Fill != nil && string(m.Fill) != "null"
	keys := chunkKeys{"", m.Separator}
	if n.version() == 3 {
		_ = json.Unmarshal(m.Attributes, &o.attributes) // what is no object has none
		if keys.separator = m.Keys.Configuration.Separator; m.Keys.Name != "v2" {
			keys.prefix = "c"
		}
	} else {
		o.attributes, err = getObject(ctx, bucket, path.Join(path.Dir(n.document), zAttrs))
		m.Dimensions = o.attributes[dimensionsAttribute]
	}
	if keys.separator != "/" {
		keys.separator = "."
	}
	o.firstKey = keys.first(len(o.shape))
	if json.Unmarshal(m.Dimensions, &o.dimensions) != nil || len(o.dimensions) != len(o.shape) {
		o.dimensions = nil
	}
	return o, err
}

// describe returns what xarray makes of an array's metadata.
func (o outline) describe(version int, a *array) format.Description {
	d := format.Description{Dimensions: o.dimensions, Attributes: jsonObject{}}
	for name, value := range o.attributes {
		if name != dimensionsAttribute && name != fillAttribute {
			d.Attributes[name] = value
		}
	}
	// Most arrays of version 2 have a fill_value. It stands for missing elements only in those that follow CF.
	followsCF := o.attributes[dimensionsAttribute] != nil || d.HasPacking()
	if a.text != nil {
		return d
	} else if version == 2 && o.hasFill && followsCF {
		d.FillValue = a.fill
	} else if value := o.attributes[fillAttribute]; value != nil {
		d.FillValue = decodeFillAttribute(a.dtype, value)
	}
	return d
}

// decodeFillAttribute reads a number, or xarray's form of a float: its eight bytes in base64, or a pair of them.
func decodeFillAttribute(d chunk.DType, value json.RawMessage) []byte {
	var parts [2]json.RawMessage
	if d.Kind() == chunk.Complex && json.Unmarshal(value, &parts) == nil {
		half, _ := chunk.DTypeOf(chunk.Float, d.Size()/2)
		if element := slices.Concat(decodeFillAttribute(half, parts[0]), decodeFillAttribute(half, parts[1])); len(element) == int(d.Size()) {
			return element
		}
		return nil
	}
	var text string
	_ = json.Unmarshal(value, &text) // it may be a number
	if bits, err := base64.StdEncoding.DecodeString(text); err == nil && len(bits) == 8 && strings.HasSuffix(text, "=") {
		return convert.To(d, chunk.Float64, math.Float64frombits(binary.LittleEndian.Uint64(bits)))
	}
	if element, err := parseFill(d, value); err == nil && len(value) > 0 && string(value) != "null" {
		return element
	}
	return nil
}

// encodeFill writes an element as a fill_value, or else as xarray's attribute.
func encodeFill(d chunk.DType, element []byte, asAttribute bool) any {
	switch d.Kind() {
	case chunk.Boolean:
		return element[0] != 0
	case chunk.Signed:
		return convert.From[int64](chunk.Int64, d, element)[0]
	case chunk.Unsigned:
		return convert.From[uint64](chunk.Uint64, d, element)[0]
	case chunk.Complex:
		half, _ := chunk.DTypeOf(chunk.Float, d.Size()/2)
		return []any{encodeFill(half, element[:half.Size()], asAttribute), encodeFill(half, element[half.Size():], asAttribute)}
	}
	switch x := convert.From[float64](chunk.Float64, d, element)[0]; {
	case asAttribute:
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(x)) // JSON gives bytes in base64
	case math.IsNaN(x):
		return "NaN"
	case math.IsInf(x, 1):
		return "Infinity"
	case math.IsInf(x, -1):
		return "-Infinity"
	default:
		return x
	}
}
