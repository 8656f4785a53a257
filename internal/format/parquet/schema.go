package parquet

import (
	"cmp"
	"fmt"
	"slices"

	"outcore/chunk"
)

// Column is a leaf of the schema.
type Column struct {
	// Name has dots between the names of nested fields. That of a list ends with the field that is the list.
	Name string
	// DType is 0 if the values are not numbers, and Holds then says what they are.
	DType chunk.DType
	Holds string
	// HasNulls says that the footer's statistics count some. A column without statistics may have them too.
	HasNulls bool
	// Row is the shape of a row, which has an axis for each level of lists. It is nil until the column is settled.
	Row chunk.Shape

	own       chunk.DType // which DType differs from if there are nulls
	lists     []uint8     // for each level of lists, the definition level from which one has an item
	first     Chunk       // that has entries
	elsewhere bool
	width     uint8 // the bytes of a value as it is stored, and 1 for a boolean
	present   uint8 // the definition level of a value that is not null
}

// exists returns the least definition level of an element, which may be null.
func (c *Column) exists() uint8 {
	if len(c.lists) == 0 {
		return 0
	}
	return c.lists[len(c.lists)-1]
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
	optional = 1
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
		0: {holds: "strings"}, 1: mapType, 2: mapType, 3: listType, 5: {holds: "decimals"}, 6: {holds: "dates"}, 7: {holds: "times"}, 8: {holds: "times"},
		9: {holds: "timestamps"}, 10: {holds: "timestamps"},
		11: {dtype: chunk.Uint8}, 12: {dtype: chunk.Uint16}, 13: {dtype: chunk.Uint32}, 14: {dtype: chunk.Uint64},
		15: {dtype: chunk.Int8}, 16: {dtype: chunk.Int16}, 17: {dtype: chunk.Int32}, 18: {dtype: chunk.Int64},
	}
	logicalTypes = map[int64]annotation{
		1: {holds: "strings"}, 2: mapType, 3: listType, 5: {holds: "decimals"}, 6: {holds: "dates"}, 7: {holds: "times"}, 8: {holds: "timestamps"},
		11: {holds: "only nulls"}, 15: {dtype: chunk.Float16},
	}
	otherType = annotation{holds: "binary values"}
	listType  = annotation{holds: "lists"}
	mapType   = annotation{holds: "maps"}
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
	list    string // the name of the list that it is or is in, if any
	holds   string // if that list's items are not bare values
	lists   []uint8
	unread  int64 // of its fields
	present uint8
}

// enter goes down to one of the group's fields. Writers have wrapped a list's items in several ways, all of which have
// one repeated field for each level, among groups of one field each.
func (g *group) enter(e element) {
	if g.prefix += e.name; e.repetition != required {
		g.present++
	}
	if e.repetition == repeated {
		g.lists = append(slices.Clip(g.lists), g.present)
	}
	if e.repetition == repeated || e.annotation == listType || e.annotation == mapType {
		g.list = cmp.Or(g.list, g.prefix)
	}
	if e.annotation == mapType {
		g.holds = cmp.Or(g.holds, mapType.holds)
	} else if g.list != "" && e.children > 1 {
		g.holds = cmp.Or(g.holds, "lists of records")
	}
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
		field.enter(e)
		if names += len(field.prefix); names > maxNames {
			t.fail(fmt.Errorf("its columns' names together are above the limit of %d bytes", maxNames))
		}
		switch {
		case !e.leaf:
			field.prefix, field.unread = field.prefix+".", e.children
			open = append(open, field)
		case field.holds != "":
			columns = append(columns, Column{Name: field.list, Holds: field.holds})
		default:
			c := e.column()
			c.Name, c.own, c.present, c.lists = cmp.Or(field.list, field.prefix), c.DType, field.present, field.lists
			if c.DType == 0 && len(c.lists) > 0 {
				c.Holds = "lists of " + c.Holds
			}
			columns = append(columns, c)
		}
	}
	return columns
}
