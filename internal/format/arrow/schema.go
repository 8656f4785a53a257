package arrow

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/ipc"

	"outcore/chunk"
	"outcore/internal/format"
)

// pyarrow keeps a table's Arrow schema in a Parquet file, as one message, for the types that Parquet cannot tell apart.

// Column describes a column that outcore writes.
type Column struct {
	Name  string
	DType chunk.DType
	Row   chunk.Shape
}

func readSchemaMessage(message []byte) (*ipcFile, error) {
	return readFile(&format.File{ReaderAt: bytes.NewReader(message), Size: int64(len(message))})
}

// RowShape returns the shape that a schema message fixes for the rows of a column, if it does, and the order of the
// column's axes.
func RowShape(message []byte, name string) (row chunk.Shape, order []int, ok bool) {
	stream, err := readSchemaMessage(message)
	if err != nil {
		return nil, nil, false
	}
	for _, field := range stream.schema.children(1) {
		if field.text(0) == name {
			levels, _ := schemaField{field}.listLevels()
			row, order, err = schemaField{field}.rowShape(levels, chunk.Float64)
			return row, order, err == nil && !slices.ContainsFunc(levels, func(l listLevel) bool { return l.length < 0 })
		}
	}
	return nil, nil, false
}

// WithColumns returns a schema message, which may be nil for an empty one, with columns replaced or added at its end.
// Their rows are nested lists of fixed sizes.
func WithColumns(message []byte, columns []Column) ([]byte, error) {
	var fields []arrow.Field
	for _, c := range columns {
		kind := numberTypes[c.DType]
		if c.DType == chunk.Bool {
			kind = arrow.FixedWidthTypes.Boolean
		}
		for _, length := range slices.Backward(c.Row) {
			kind = arrow.FixedSizeListOfField(int32(min(length, math.MaxInt32)), arrow.Field{Name: "element", Type: kind, Nullable: true})
		}
		fields = append(fields, arrow.Field{Name: c.Name, Type: kind, Nullable: true})
	}
	var out bytes.Buffer
	if err := ipc.NewWriter(&out, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
		return nil, err
	}
	added, err := readSchemaMessage(out.Bytes())
	if err != nil {
		return nil, err
	} else if message == nil {
		return out.Bytes()[:added.second], nil
	}
	old, err := readSchemaMessage(message)
	if err != nil {
		return nil, err
	}
	merged := old.schema.children(1)
	for _, field := range merged {
		place{}.past(schemaField{field}, 0) // checks how deep it nests
	}
	for _, field := range added.schema.children(1) {
		if i := slices.IndexFunc(merged, func(f table) bool { return f.text(0) == field.text(0) }); i >= 0 {
			merged[i] = field
		} else {
			merged = append(merged, field)
		}
	}
	b := newBuilder()
	header := changes{0: old.version(), 1: schemaMessage, 2: b.schema(old.schema, merged, columns)}
	return b.message(b.table(old.first, messageLayout, header)), nil
}

// schema copies a schema, with other fields, of which some are those of added columns.
func (b *builder) schema(old table, fields []table, added []Column) reference {
	var copied, pairs []reference
	for _, field := range fields {
		copied = append(copied, b.field(field))
	}
	for _, pair := range old.children(2) {
		value := pair.text(1)
		if pair.text(0) == PandasKey {
			value = RetypeForPandas(value, added)
		}
		pairs = append(pairs, b.table(pair, []member{textMember, {}}, changes{1: b.CreateString(value)}))
	}
	return b.table(old, schemaLayout, changes{1: b.CreateVectorOfTables(copied), 2: b.CreateVectorOfTables(pairs)})
}

// PandasKey is where in a table's metadata pandas notes the types of its columns.
const PandasKey = "pandas"

// RetypeForPandas corrects that note for the columns that are replaced, as pandas would cast them to their old types.
func RetypeForPandas(note string, added []Column) string {
	var document map[string]json.RawMessage
	var columns []map[string]any
	if format.DecodeJSON([]byte(note), &document) != nil || json.Unmarshal(document["columns"], &columns) != nil {
		return note
	}
	changed := false
	for _, c := range added {
		dtype := c.DType.String()
		if len(c.Row) > 0 {
			dtype = "object"
		}
		for _, noted := range columns {
			if noted["field_name"] == c.Name {
				changed, noted["pandas_type"], noted["numpy_type"], noted["metadata"] = true, dtype, dtype, nil
			}
		}
	}
	document["columns"], _ = json.Marshal(columns) // it came from JSON
	if text, err := format.EncodeJSON(document); changed && err == nil {
		return string(text)
	}
	return note
}
