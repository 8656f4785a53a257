package arrow

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow/go/v17/arrow"
	arrowarray "github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"golang.org/x/sys/unix"

	"outcore/chunk"
	"outcore/internal/format"
)

var numberTypes = map[chunk.DType]arrow.DataType{
	chunk.Bool: arrow.PrimitiveTypes.Int8, chunk.Int8: arrow.PrimitiveTypes.Int8, chunk.Int16: arrow.PrimitiveTypes.Int16,
	chunk.Int32: arrow.PrimitiveTypes.Int32, chunk.Int64: arrow.PrimitiveTypes.Int64, chunk.Uint8: arrow.PrimitiveTypes.Uint8,
	chunk.Uint16: arrow.PrimitiveTypes.Uint16, chunk.Uint32: arrow.PrimitiveTypes.Uint32, chunk.Uint64: arrow.PrimitiveTypes.Uint64,
	chunk.Float16: arrow.FixedWidthTypes.Float16, chunk.Float32: arrow.PrimitiveTypes.Float32, chunk.Float64: arrow.PrimitiveTypes.Float64,
}

// frame has Arrow's writer write one batch whose elements are untouched address space, and keeps what it puts
// around them. One axis is a column of numbers, and more are a fixed_shape_tensor for each row.
func frame(d format.Draft) (header, footer []byte, err error) {
	field := arrow.Field{Name: cmp.Or(d.Key, "tensor"), Type: numberTypes[d.DType]}
	switch {
	case field.Type == nil:
		return nil, nil, fmt.Errorf("an Arrow column has no %v; write .zarr, or use astype", d.DType)
	case len(d.Shape) == 0 || d.Shape[1:].Size() == 0 || d.Shape[1:].Size() > math.MaxInt32:
		return nil, nil, fmt.Errorf("an Arrow column needs rows of 1 to 2**31 - 1 elements, which the shape %v lacks", d.Shape)
	case d.DType == chunk.Bool:
		field.Metadata = arrow.NewMetadata([]string{extensionName, extensionDetails}, []string{bool8Extension, ""})
	}
	size := d.Shape.Size() * d.DType.Size()
	space, err := unix.Mmap(-1, 0, int(size)+1, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, nil, fmt.Errorf("it is too large for one Arrow batch: %w", err)
	}
	defer unix.Munmap(space) //nolint:errcheck // it was mapped just above
	data := arrayData(field.Type, d.Shape.Size(), []*memory.Buffer{nil, memory.NewBufferBytes(space[:size])})
	if len(d.Shape) > 1 {
		details, _ := json.Marshal(map[string]chunk.Shape{"shape": d.Shape[1:]})
		item := arrow.Field{Name: "item", Type: field.Type, Nullable: true, Metadata: field.Metadata}
		field.Type = arrow.FixedSizeListOfField(int32(d.Shape[1:].Size()), item)
		field.Metadata = arrow.NewMetadata([]string{extensionName, extensionDetails}, []string{tensorExtension, string(details)})
		data = arrayData(field.Type, d.Shape[0], []*memory.Buffer{nil}, data)
	}
	schema, frame := arrow.NewSchema([]arrow.Field{field}, nil), &frameRecorder{elements: space}
	writer, err := ipc.NewFileWriter(frame, ipc.WithSchema(schema))
	if err == nil {
		err = errors.Join(writer.Write(arrowarray.NewRecord(schema, []arrow.Array{arrowarray.MakeFromData(data)}, d.Shape[0])), writer.Close())
	}
	return frame.parts[0], frame.parts[1], err
}

func arrayData(t arrow.DataType, length int64, buffers []*memory.Buffer, children ...arrow.ArrayData) arrow.ArrayData {
	return arrowarray.NewData(t, int(length), buffers, children, 0, 0)
}

// frameRecorder keeps what is written before and after the elements.
type frameRecorder struct {
	elements []byte
	parts    [2][]byte
	part     int
	written  int64
}

func (r *frameRecorder) Write(p []byte) (int, error) {
	if r.written += int64(len(p)); len(p) > 0 && &p[0] == &r.elements[0] {
		r.part = 1
	} else {
		r.parts[r.part] = append(r.parts[r.part], p...)
	}
	return len(p), nil
}

// Seek only tells the position, which is all that the writer asks of it.
func (r *frameRecorder) Seek(offset int64, whence int) (int64, error) {
	if offset != 0 || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	return r.written, nil
}
