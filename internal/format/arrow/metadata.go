package arrow

import (
	"encoding/binary"
	"fmt"

	flatbuffers "github.com/google/flatbuffers/go"

	"outcore/chunk"
	"outcore/internal/format"
)

// Arrow's reader loads every column of a batch, at whatever size the file claims. So outcore reads the flatbuffers of
// Schema.fbs, Message.fbs and File.fbs itself, to find one column's buffers. A field is given by its number there.

type table struct{ *flatbuffers.Table }

func rootTable(data []byte) table {
	return table{&flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t table) at(field int) flatbuffers.UOffsetT { return flatbuffers.UOffsetT(t.Offset(slot(field))) }

func (t table) child(field int) table {
	return table{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Pos + t.at(field))}}
}

func (t table) text(field int) string {
	if t.at(field) == 0 {
		return ""
	}
	return string(t.ByteVector(t.Pos + t.at(field)))
}

// vector returns the bytes of a vector whose items have a size.
func (t table) vector(field, size int) []byte {
	if t.at(field) == 0 {
		return nil
	}
	return t.Bytes[t.Vector(t.at(field)):][:t.VectorLen(t.at(field))*size]
}

func (t table) children(field int) (tables []table) {
	for i := 0; i < len(t.vector(field, 4)); i += 4 {
		tables = append(tables, table{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(t.Vector(t.at(field)) + flatbuffers.UOffsetT(i))}})
	}
	return tables
}

// long returns the ith int64 of a vector.
func long(vector []byte, i int) int64 { return int64(binary.LittleEndian.Uint64(vector[8*i:])) }

// kinds lists the members of the union Type, with the buffers that each has of its own.
var kinds = []struct {
	name    string
	buffers int
}{
	{}, {"nulls", 0}, {"int", 2}, {"float", 2}, {"binary values", 3}, {"strings", 3}, {"bool", 2}, {"decimals", 2}, {"dates", 2},
	{"times", 2}, {"timestamps", 2}, {"intervals", 2}, {"lists", 2}, {"structs", 1}, {"unions", 1}, {"binary values", 2},
	{"fixed lists", 1}, {"maps", 2}, {"durations", 2}, {"binary values", 3}, {"strings", 3}, {"large lists", 2}, {"runs", 0},
	{"binary views", 2}, {"string views", 2}, {"list views", 3}, {"list views", 3},
}

type schemaField struct{ table }

func (f schemaField) kind() string {
	if f.at(4) != 0 {
		return "categories"
	}
	return kinds[f.GetByteSlot(slot(2), 0)].name
}

func (f schemaField) annotation(key string) string {
	for _, pair := range f.children(6) {
		if pair.text(0) == key {
			return pair.text(1)
		}
	}
	return ""
}

// dtype returns the type of a field of numbers.
func (f schemaField) dtype() (d chunk.DType, err error) {
	switch kind := f.kind(); {
	case kind == "bool" || kind == "int" && f.annotation(extensionName) == bool8Extension && f.child(3).GetInt32Slot(slot(0), 0) == 8:
		return chunk.Bool, nil
	case kind == "int":
		family := map[bool]chunk.Kind{true: chunk.Signed, false: chunk.Unsigned}[f.child(3).GetBoolSlot(slot(1), false)]
		d, _ = chunk.DTypeOf(family, int64(f.child(3).GetInt32Slot(slot(0), 0))/8)
	case kind == "float":
		d, _ = chunk.DTypeOf(chunk.Float, 2<<f.child(3).GetInt16Slot(slot(0), 0))
	}
	if d == 0 {
		err = fmt.Errorf("it holds %s, %w", f.kind(), format.ErrNotNumbers)
	}
	return d, err
}

const (
	maxDepth  = 64
	maxFields = 1 << 20
)

// place is where a field's entries are in the lists of a record batch.
type place struct{ node, buffer, views int }

// past returns the place of the field after f.
func (p place) past(f schemaField, depth int) place {
	if p.node++; depth > maxDepth || p.node > maxFields {
		panic("its fields nest too deeply")
	}
	switch f.kind() {
	case "categories":
		p.buffer += 2
		return p
	case "binary views", "string views":
		p.views++
	case "unions":
		p.buffer += int(f.child(3).GetInt16Slot(slot(0), 0))
	}
	p.buffer += kinds[f.GetByteSlot(slot(2), 0)].buffers
	for _, child := range f.children(5) {
		p = p.past(schemaField{child}, depth+1)
	}
	return p
}
