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

// CheckColumn reports whether a tensor can be a column.
func CheckColumn(d chunk.DType, shape chunk.Shape) error {
	switch {
	case numberTypes[d] == nil:
		return fmt.Errorf("an Arrow column has no %v; write .zarr, or use astype", d)
	case len(shape) == 0 || shape[1:].Size() == 0 || shape[1:].Size() > math.MaxInt32:
		return fmt.Errorf("an Arrow column needs rows of 1 to 2**31 - 1 elements, which the shape %v lacks", shape)
	}
	return nil
}

// blankColumn is a column whose elements are untouched address space, for Arrow's writer to write what stands around
// them. One axis is a column of numbers, and more are a fixed_shape_tensor for each row.
type blankColumn struct {
	name  string
	dtype chunk.DType
	row   chunk.Shape
	space []byte
}

func newBlankColumn(name string, d chunk.DType, shape chunk.Shape) (*blankColumn, error) {
	space, err := unix.Mmap(-1, 0, int(shape.Size()*d.Size())+1, unix.PROT_READ, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("it is too large for one Arrow batch: %w", err)
	}
	return &blankColumn{cmp.Or(name, "tensor"), d, shape[1:], space}, nil
}

func (c *blankColumn) close() { _ = unix.Munmap(c.space) }

// is reports whether some bytes are the column's elements.
func (c *blankColumn) is(p []byte) bool { return len(p) > 0 && &p[0] == &c.space[0] }

func (c *blankColumn) batch(rows int64) arrow.Record {
	field := arrow.Field{Name: c.name, Type: numberTypes[c.dtype]}
	if c.dtype == chunk.Bool {
		field.Metadata = arrow.NewMetadata([]string{extensionName, extensionDetails}, []string{bool8Extension, ""})
	}
	count := rows * c.row.Size()
	data := arrayData(field.Type, count, []*memory.Buffer{nil, memory.NewBufferBytes(c.space[:count*c.dtype.Size()])})
	if len(c.row) > 0 {
		details, _ := json.Marshal(map[string]chunk.Shape{"shape": c.row})
		item := arrow.Field{Name: "item", Type: field.Type, Nullable: true, Metadata: field.Metadata}
		field.Type = arrow.FixedSizeListOfField(int32(c.row.Size()), item)
		field.Metadata = arrow.NewMetadata([]string{extensionName, extensionDetails}, []string{tensorExtension, string(details)})
		data = arrayData(field.Type, rows, []*memory.Buffer{nil}, data)
	}
	return arrowarray.NewRecord(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{arrowarray.MakeFromData(data)}, rows)
}

// frame returns what stands around the elements in a file of one batch.
func frame(d format.Draft) (header, footer []byte, err error) {
	if err := CheckColumn(d.DType, d.Shape); err != nil {
		return nil, nil, err
	}
	blank, err := newBlankColumn(d.Key, d.DType, d.Shape)
	if err != nil {
		return nil, nil, err
	}
	defer blank.close()
	batch, frame := blank.batch(d.Shape[0]), &frameRecorder{elements: blank}
	writer, err := ipc.NewFileWriter(frame, ipc.WithSchema(batch.Schema()))
	if err == nil {
		err = errors.Join(writer.Write(batch), writer.Close())
	}
	return frame.parts[0], frame.parts[1], err
}

func arrayData(t arrow.DataType, length int64, buffers []*memory.Buffer, children ...arrow.ArrayData) arrow.ArrayData {
	return arrowarray.NewData(t, int(length), buffers, children, 0, 0)
}

// frameRecorder keeps what is written before and after the elements.
type frameRecorder struct {
	elements *blankColumn
	parts    [2][]byte
	part     int
	written  int64
}

func (r *frameRecorder) Write(p []byte) (int, error) {
	if r.written += int64(len(p)); r.elements.is(p) {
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
