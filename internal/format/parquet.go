package format

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	parquetfile "github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

func init() { codecs[".parquet"] = codec{open: fromFile(openParquet)} }

// maxPage is the largest Parquet page that is read. Writers make them 1 MiB, and DuckDB up to a row group.
const maxPage = 16 << 20

// modestAllocator refuses the sizes that only a damaged or extreme file asks for.
type modestAllocator struct{ memory.Allocator }

func (a modestAllocator) Allocate(size int) []byte { return a.Reallocate(size, nil) }

func (a modestAllocator) Reallocate(size int, b []byte) []byte {
	if size > 2*maxPage { // the library rounds sizes up to a power of two
		panic(fmt.Sprintf("a page of %d bytes is above the limit of %d", size, maxPage))
	}
	return a.Allocator.Reallocate(size, b)
}

func openParquet(f *file, key string) (Source, error) {
	end, err := f.metadata(f.size-8, 8)
	if err != nil || string(end[4:]) != "PAR1" {
		return nil, errors.New("it is not a Parquet file, or is truncated or encrypted: it does not end as one does")
	} else if length := binary.LittleEndian.Uint32(end); length > maxMetadata {
		return nil, fmt.Errorf("its metadata of %d bytes is above the limit of %d", length, maxMetadata)
	}
	properties := parquet.NewReaderProperties(modestAllocator{memory.NewGoAllocator()})
	properties.BufferedStreamEnabled, properties.BufferSize = true, 256<<10
	reader, err := parquetfile.NewParquetReader(io.NewSectionReader(f, 0, f.size), parquetfile.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	columns := reader.MetaData().Schema
	keys := make([]string, columns.NumColumns())
	for i := range keys {
		if keys[i] = columns.Column(i).Path(); columns.Column(i).MaxRepetitionLevel() > 0 {
			keys[i] = columns.ColumnRoot(i).Name()
		}
	}
	return choose(key, keys, func(i int) (Source, error) { return openParquetColumn(f, reader, i) })
}

// parquetType returns the type of a column, and the type in which the library gives its values.
func parquetType(c *schema.Column) (d, stored chunk.DType, err error) {
	stored = map[parquet.Type]chunk.DType{
		parquet.Types.Boolean: chunk.Bool, parquet.Types.Int32: chunk.Int32, parquet.Types.Int64: chunk.Int64,
		parquet.Types.Float: chunk.Float32, parquet.Types.Double: chunk.Float64,
	}[c.PhysicalType()]
	holds := c.LogicalType().String() + " values"
	switch logical := c.LogicalType().(type) {
	case *schema.IntLogicalType:
		d, _ = chunk.DTypeOf(map[bool]chunk.Kind{true: chunk.Signed, false: chunk.Unsigned}[logical.IsSigned()], int64(logical.BitWidth()/8))
	case schema.Float16LogicalType:
		d, stored = chunk.Float16, chunk.Float16
	case schema.NoLogicalType:
		d, holds = stored, "binary values"
	case schema.StringLogicalType:
		holds = "strings"
	}
	if c.MaxRepetitionLevel() > 0 {
		d, holds = 0, "lists"
	}
	if d == 0 || stored == 0 {
		err = errors.New("it holds " + holds + notNumbers)
	}
	return d, stored, err
}

func openParquetColumn(f *file, reader *parquetfile.Reader, column int) (Source, error) {
	d, stored, err := parquetType(reader.MetaData().Schema.Column(column))
	if err != nil {
		return nil, err
	}
	source := newBatched(f, d, nil, nil)
	for i := range reader.NumRowGroups() {
		group := reader.RowGroup(i)
		meta, err := group.MetaData().ColumnChunk(column)
		if err != nil {
			return nil, err
		} else if _, err := f.section(meta.DataPageOffset(), 0); err != nil || meta.NumValues() != group.NumRows() {
			return nil, errors.Join(errors.New("it is malformed: a column does not fit its row group"), err)
		}
		if stats, _ := meta.Statistics(); stats != nil && stats.HasNullCount() && stats.NullCount() > 0 && d.Kind() != chunk.Float {
			return nil, errNulls(d)
		}
		if err := source.add(group.NumRows(), batch{decode: func(context.Context) (io.Reader, error) {
			values, err := group.Column(column)
			return parquetValues(values, d, stored), err
		}}); err != nil {
			return nil, err
		}
	}
	return source, nil
}

const parquetBatch = 16 << 10

type batchReader[T any] interface {
	ReadBatch(size int64, values []T, definitions, repetitions []int16) (rows int64, present int, err error)
}

// readerOf returns a function that reads the next rows' levels, and the values of those that are not null.
func readerOf[T any](column parquetfile.ColumnChunkReader, bytes func([]T) []byte) func(levels []int16) (int64, []byte, error) {
	values := make([]T, parquetBatch)
	return func(levels []int16) (int64, []byte, error) {
		rows, present, err := column.(batchReader[T]).ReadBatch(parquetBatch, values, levels, nil)
		return rows, bytes(values[:present]), errors.Join(err, column.Err())
	}
}

func parquetValues(column parquetfile.ColumnChunkReader, d, stored chunk.DType) io.Reader {
	var read func(levels []int16) (int64, []byte, error)
	switch stored {
	case chunk.Bool:
		read = readerOf(column, strided.BytesOf[bool])
	case chunk.Int32:
		read = readerOf(column, strided.BytesOf[int32])
	case chunk.Int64:
		read = readerOf(column, strided.BytesOf[int64])
	case chunk.Float32:
		read = readerOf(column, strided.BytesOf[float32])
	case chunk.Float64:
		read = readerOf(column, strided.BytesOf[float64])
	default:
		read = readerOf(column, func(halves []parquet.FixedLenByteArray) (joined []byte) {
			for _, half := range halves {
				joined = append(joined, half...)
			}
			return joined
		})
	}
	levels, out, cast, size := make([]int16, parquetBatch), make([]byte, parquetBatch*d.Size()), convert.Cast(d, stored), d.Size()
	nan := convert.To(d, chunk.Float64, math.NaN())
	return &pulled{next: func() ([]byte, error) {
		rows, values, err := read(levels)
		switch {
		case err != nil:
			return nil, err
		case rows == 0:
			return nil, io.EOF
		case int64(len(values)) == rows*stored.Size():
			cast(out, values)
			return out[:rows*size], nil
		case d.Kind() != chunk.Float:
			return nil, errNulls(d)
		}
		for i, level := range levels[:rows] {
			if place := out[int64(i)*size:][:size]; level < column.Descriptor().MaxDefinitionLevel() {
				copy(place, nan)
			} else {
				values = values[copy(place, values[:size]):]
			}
		}
		return out[:rows*size], nil
	}}
}
