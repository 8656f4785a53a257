package parquet

import (
	"cmp"
	"fmt"

	"outcore/chunk"
)

// Column is a leaf of the schema.
type Column struct {
	// Name has dots between the names of nested fields. A list goes by the name of its top field.
	Name string
	// DType is 0 if the values are not numbers, and Holds then says what they are.
	DType chunk.DType
	Holds string
	// HasNulls says that the footer's statistics count some. A column without statistics may have them too.
	HasNulls bool

	elsewhere bool
	width     uint8 // the bytes of a value as it is stored, and 1 for a boolean
	present   uint8 // the definition level of a value that is not null
}

const (
	maxName        = 64 << 10
	maxNames       = 8 << 20 // together
	maxSchemaDepth = 100
)

// Physical types, and repetitions.
const (
	typeBoolean = 0
	typeInt32   = 1
	typeInt64   = 2
	typeFloat   = 4
	typeDouble  = 5
	typeFixed   = 7

	required = 0
	repeated = 2
)

// element is a SchemaElement.
type element struct {
	name                         string
	leaf                         bool
	physical, length, repetition int64
	children                     int64
	annotation                   annotation
}

// annotation is what a logical type, or the older converted type, makes of a physical one.
type annotation struct {
	dtype chunk.DType
	holds string
}

var (
	plainTypes = map[int64]chunk.DType{
		typeBoolean: chunk.Bool, typeInt32: chunk.Int32, typeInt64: chunk.Int64, typeFloat: chunk.Float32, typeDouble: chunk.Float64,
	}
	convertedTypes = map[int64]annotation{
		0: {holds: "strings"}, 5: {holds: "decimals"}, 6: {holds: "dates"}, 7: {holds: "times"}, 8: {holds: "times"},
		9: {holds: "timestamps"}, 10: {holds: "timestamps"},
		11: {dtype: chunk.Uint8}, 12: {dtype: chunk.Uint16}, 13: {dtype: chunk.Uint32}, 14: {dtype: chunk.Uint64},
		15: {dtype: chunk.Int8}, 16: {dtype: chunk.Int16}, 17: {dtype: chunk.Int32}, 18: {dtype: chunk.Int64},
	}
	logicalTypes = map[int64]annotation{
		1: {holds: "strings"}, 5: {holds: "decimals"}, 6: {holds: "dates"}, 7: {holds: "times"}, 8: {holds: "timestamps"},
		11: {holds: "only nulls"}, 15: {dtype: chunk.Float16},
	}
	otherType = annotation{holds: "binary values"}
)

func readElement(t *thrift) (e element) {
	var converted, logical annotation
	for field := range t.fields() {
		switch field {
		case 1:
			e.physical, e.leaf = t.int(), true
		case 2:
			e.length = t.int()
		case 3:
			e.repetition = t.int()
		case 4:
			e.name = t.string(maxName)
		case 5:
			e.children = t.int()
		case 6:
			converted = cmp.Or(convertedTypes[t.int()], otherType)
		case 10:
			logical = readLogicalType(t)
		}
	}
	e.leaf, e.annotation = e.leaf && e.children == 0, cmp.Or(logical, converted)
	return e
}

func readLogicalType(t *thrift) (a annotation) {
	const integer = 10
	for field := range t.fields() {
		if field != integer {
			a = cmp.Or(logicalTypes[field], otherType)
			continue
		}
		kind, bits := chunk.Unsigned, int64(0)
		for field := range t.fields() {
			if field == 1 {
				bits = t.int()
			} else if field == 2 && t.bool() {
				kind = chunk.Signed
			}
		}
		a.dtype, _ = chunk.DTypeOf(kind, bits/8)
		a = cmp.Or(a, otherType)
	}
	return a
}

// column returns the type of a leaf.
func (e element) column() Column {
	stored, d := plainTypes[e.physical], e.annotation.dtype
	if e.physical == typeFixed && e.length == 2 && d == chunk.Float16 {
		return Column{DType: d, width: 2}
	} else if stored == 0 || e.annotation.holds != "" {
		return Column{Holds: cmp.Or(e.annotation.holds, otherType.holds)}
	}
	integers := d != 0 && d.Kind() != chunk.Float && stored.Kind() == chunk.Signed
	if d != 0 && (!integers || d.Size() > stored.Size()) {
		return Column{Holds: "values whose two types disagree"}
	}
	return Column{DType: cmp.Or(d, stored), width: uint8(stored.Size())}
}

// group is a field that has others inside it.
type group struct {
	prefix  string // of its fields' names
	top     string
	unread  int64 // of its fields
	present uint8
	list    bool
}

// readSchema returns the leaves of a tree that is listed depth first, from its root.
func readSchema(t *thrift) []Column {
	n, kind := t.list()
	if n-1 > MaxColumns {
		t.fail(fmt.Errorf("its %d columns are above the limit of %d", n-1, MaxColumns))
		return nil
	}
	columns, names := make([]Column, 0, n), 0
	var open []group
	for i := range t.elements(n, kind) {
		e := readElement(t)
		if i == 0 {
			open = append(open, group{unread: e.children})
			continue
		}
		for len(open) > 0 && open[len(open)-1].unread <= 0 {
			open = open[:len(open)-1]
		}
		if len(open) == 0 || len(open) > maxSchemaDepth {
			t.fail(malformed("its schema is not a tree of at most %d levels", maxSchemaDepth))
			break
		}
		open[len(open)-1].unread--
		field := open[len(open)-1]
		field.prefix, field.top, field.list = field.prefix+e.name, cmp.Or(field.top, e.name), field.list || e.repetition == repeated
		if e.repetition != required {
			field.present++
		}
		if names += len(field.prefix); names > maxNames {
			t.fail(fmt.Errorf("its columns' names together are above the limit of %d bytes", maxNames))
		}
		switch {
		case !e.leaf:
			field.prefix, field.unread = field.prefix+".", e.children
			open = append(open, field)
		case field.list:
			columns = append(columns, Column{Name: field.top, Holds: "lists"})
		default:
			c := e.column()
			c.Name, c.present = field.prefix, field.present
			columns = append(columns, c)
		}
	}
	return columns
}
