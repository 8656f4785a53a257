package chunk

import (
	"encoding/json"
	"fmt"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
)

// BlockOverhead bounds the bytes that a block's Arrow stream takes beyond its elements.
const BlockOverhead = 2048

// arrowTypes gives the Arrow type that carries each element type. Arrow packs booleans as bits and has no bfloat16 or
// complex, so those travel as their bytes, their bits and a last axis of two parts.
var arrowTypes = map[DType]arrow.DataType{
	Bool: arrow.PrimitiveTypes.Uint8, BFloat16: arrow.PrimitiveTypes.Uint16,
	Int8: arrow.PrimitiveTypes.Int8, Int16: arrow.PrimitiveTypes.Int16,
	Int32: arrow.PrimitiveTypes.Int32, Int64: arrow.PrimitiveTypes.Int64,
	Uint8: arrow.PrimitiveTypes.Uint8, Uint16: arrow.PrimitiveTypes.Uint16,
	Uint32: arrow.PrimitiveTypes.Uint32, Uint64: arrow.PrimitiveTypes.Uint64,
	Float16: arrow.FixedWidthTypes.Float16, Float32: arrow.PrimitiveTypes.Float32, Float64: arrow.PrimitiveTypes.Float64,
	Complex64: arrow.PrimitiveTypes.Float32, Complex128: arrow.PrimitiveTypes.Float64,
}

// FrameBlock lays out a block at the start of buf, which must hold its elements and BlockOverhead more. A block is an
// Arrow IPC stream of one row in one arrow.fixed_shape_tensor column, named after the element type. FrameBlock writes
// all of it but the elements, which the caller then puts at buf[body:] in C order. The stream is buf[:length].
func FrameBlock(buf []byte, d DType, shape Shape) (body, length int, err error) {
	elements := buf[:shape.Size()*d.Size()]
	if d.Kind() == Complex {
		shape = append(shape[:len(shape):len(shape)], 2)
	}
	tensor, err := json.Marshal(map[string]Shape{"shape": shape})
	if err != nil {
		return 0, 0, fmt.Errorf("describing a block: %w", err)
	}
	list := arrow.FixedSizeListOf(int32(shape.Size()), arrowTypes[d])
	schema := arrow.NewSchema([]arrow.Field{{Name: d.String(), Type: list, Metadata: arrow.NewMetadata(
		[]string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName},
		[]string{"arrow.fixed_shape_tensor", string(tensor)},
	)}}, nil)
	values := array.NewData(arrowTypes[d], int(shape.Size()), []*memory.Buffer{nil, memory.NewBufferBytes(elements)}, nil, 0, 0)
	column := array.MakeFromData(array.NewData(list, 1, []*memory.Buffer{nil}, []arrow.ArrayData{values}, 0, 0))

	frame := &frameWriter{buf: buf}
	writer := ipc.NewWriter(frame, ipc.WithSchema(schema))
	if err = writer.Write(array.NewRecord(schema, []arrow.Array{column}, 1)); err == nil {
		err = writer.Close()
	}
	if err != nil {
		return 0, 0, fmt.Errorf("framing a block: %w", err)
	}
	return frame.body, frame.length, nil
}

// frameWriter fills buf and leaves a gap for the elements, which it knows by their being buf itself.
type frameWriter struct {
	buf          []byte
	body, length int
}

func (w *frameWriter) Write(p []byte) (int, error) {
	if len(p) > 0 && &p[0] == &w.buf[0] {
		w.body = w.length
	} else {
		copy(w.buf[w.length:], p)
	}
	w.length += len(p)
	return len(p), nil
}
