package arrow

import (
	"encoding/binary"
	"slices"

	flatbuffers "github.com/google/flatbuffers/go"

	"outcore/internal/format"
)

// Flatbuffers cannot be changed in place, and say nothing of their own types. So to write a schema or a batch with one
// column changed, its tables are copied field by field, by the layouts that Arrow's .fbs files give them.

type reference = flatbuffers.UOffsetT

// member is how one field of a table is kept: as a scalar of a size, or else behind an offset.
type member struct {
	size int
	copy func(b *builder, from table, field int) reference
}

func scalar(size int) member { return member{size: size} }

func vectorOf(size int) member {
	return member{copy: func(b *builder, from table, field int) reference { return b.structs(from.vector(field, size), size) }}
}

func tableOf(layout ...member) member {
	return member{copy: func(b *builder, from table, field int) reference { return b.table(from.child(field), layout, nil) }}
}

func tablesOf(each func(*builder, table) reference) member {
	return member{copy: func(b *builder, from table, field int) reference {
		var items []reference
		for _, child := range from.children(field) {
			items = append(items, each(b, child))
		}
		return b.CreateVectorOfTables(items)
	}}
}

var (
	textMember = member{copy: func(b *builder, from table, field int) reference { return b.CreateString(from.text(field)) }}
	// keyValues is the custom metadata of a field, a schema, a message or a footer.
	keyValues = tablesOf(func(b *builder, pair table) reference { return b.table(pair, []member{textMember, textMember}, nil) })

	intLayout = []member{scalar(4), scalar(1)}
	// typeLayouts are those of the members of the union Type that have any fields, by their place in arrowKinds.
	typeLayouts = map[byte][]member{
		2: intLayout, 3: {scalar(2)}, 7: {scalar(4), scalar(4), scalar(4)}, 8: {scalar(2)}, 9: {scalar(2), scalar(4)},
		10: {scalar(2), textMember}, 11: {scalar(2)}, 14: {scalar(2), vectorOf(4)}, 15: {scalar(4)}, 16: {scalar(4)},
		17: {scalar(1)}, 18: {scalar(2)},
	}

	// In these, the zero member stands for a field that is always given anew.
	schemaLayout  = []member{scalar(2), {}, keyValues, vectorOf(8)}
	messageLayout = []member{scalar(2), scalar(1), {}, {}, keyValues}
	batchLayout   = []member{{}, {}, {}, tableOf(scalar(1), scalar(1)), {}}
	footerLayout  = []member{scalar(2), {}, {}, {}, keyValues}
)

// builder writes a flatbuffer.
type builder struct{ *flatbuffers.Builder }

func newBuilder() *builder { return &builder{flatbuffers.NewBuilder(1024)} }

// changes gives fields of a table new values: an offset, an int64, an int16 or a byte.
type changes map[int]any

// table copies a table, which may be absent, with some changes.
func (b *builder) table(from table, layout []member, with changes) reference {
	if b.Offset() > format.MaxMetadata {
		panic("its metadata is too large")
	}
	values := make([]any, len(layout))
	for field, m := range layout {
		if value, changed := with[field]; changed {
			values[field] = value
		} else if from.Table == nil || from.at(field) == 0 {
			continue
		} else if m.copy != nil {
			values[field] = m.copy(b, from, field)
		} else if m.size > 0 {
			values[field] = from.Bytes[from.Pos+from.at(field):][:m.size]
		}
	}
	b.StartObject(len(layout))
	for field, value := range values {
		switch value := value.(type) {
		case nil:
			continue
		case reference:
			b.PrependUOffsetT(value)
		default:
			data, _ := binary.Append(nil, binary.LittleEndian, value) // it has a fixed size
			b.Prep(len(data), 0)
			b.prepend(data)
		}
		b.Slot(field)
	}
	return b.EndObject()
}

func (b *builder) prepend(data []byte) {
	for _, c := range slices.Backward(data) {
		b.PrependByte(c)
	}
}

// structs writes a vector of scalars or structs of a size.
func (b *builder) structs(data []byte, size int) reference {
	b.StartVector(size, len(data)/size, min(size, 8))
	b.prepend(data)
	return b.EndVector(len(data) / size)
}

// field copies a field of a schema. The caller has checked how deep it nests.
func (b *builder) field(from table) reference {
	kind := tableOf(typeLayouts[from.GetByteSlot(slot(2), 0)]...)
	dictionary := tableOf(scalar(8), tableOf(intLayout...), scalar(1), scalar(2))
	return b.table(from, []member{textMember, scalar(1), scalar(1), kind, dictionary, tablesOf((*builder).field), keyValues}, nil)
}

// message finishes a message, and returns it with its prefix and padding.
func (b *builder) message(root reference) []byte {
	b.Finish(root)
	data := b.FinishedBytes()
	padding := -len(data) & 7
	prefix := binary.LittleEndian.AppendUint32([]byte(continuation), uint32(len(data)+padding))
	return slices.Concat(prefix, data, make([]byte, padding))
}
