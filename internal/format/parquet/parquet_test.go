package parquet_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	apache "github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format/parquet"
)

// write returns a file from Arrow's writer, in which every column has the same values in each of some row groups.
func write[T any](t testing.TB, fields schema.FieldList, groups int, values []T, levels []int16, options ...apache.WriterProperty) []byte {
	var out bytes.Buffer
	root := schema.MustGroup(schema.NewGroupNode("root", apache.Repetitions.Required, fields, -1))
	writer := file.NewParquetWriter(&out, root, file.WithWriterProps(apache.NewWriterProperties(options...)))
	for range groups {
		group := writer.AppendRowGroup()
		for range fields {
			column, err := group.NextColumn()
			require.NoError(t, err)
			_, err = column.(interface {
				WriteBatch([]T, []int16, []int16) (int64, error)
			}).WriteBatch(values, levels, nil)
			require.NoError(t, err)
		}
	}
	require.NoError(t, writer.Close())
	return out.Bytes()
}

// read returns up to a million elements of a column.
func read(data []byte, column int) (elements []byte, err error) {
	f, err := parquet.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	} else if column >= len(f.Columns) || f.Columns[column].DType == 0 {
		return nil, errors.New("no such column of numbers")
	}
	chunks, err := f.Chunks(column)
	reader := parquet.NewReader(bytes.NewReader(data), int64(len(data)), f.Columns[column], chunks, 100)
	for err == nil && len(elements) < 8<<20 {
		var next []byte
		next, err = reader.Next()
		elements = append(elements, next...)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return elements, err
}

func requireReads[T any](t *testing.T, want []T, data []byte, column int) {
	t.Helper()
	got, err := read(data, column)
	require.NoError(t, err)
	require.True(t, bytes.Equal(strided.BytesOf(want), got), "the elements differ")
}

func TestEveryCodecEncodingAndVersionOfPage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := make([]int64, 9000)
	for i := range values { // runs, and numbers of every width
		if values[i] = random.Int64() >> (i / 128 % 64); i%1000 > 700 {
			values[i] = -5
		}
	}
	fields := schema.FieldList{schema.NewInt64Node("x", apache.Repetitions.Required, -1)}
	encodings := map[string][]apache.WriterProperty{
		"plain":      {apache.WithDictionaryDefault(false)},
		"dictionary": {apache.WithDictionaryDefault(true)},
		"fallback":   {apache.WithDictionaryPageSizeLimit(9000)},
		"delta":      {apache.WithDictionaryDefault(false), apache.WithEncoding(apache.Encodings.DeltaBinaryPacked)},
	}
	for name, options := range encodings {
		for _, codec := range []compress.Compression{compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip, compress.Codecs.Brotli, compress.Codecs.Zstd} {
			for _, version := range []apache.DataPageVersion{apache.DataPageV1, apache.DataPageV2} {
				t.Run(fmt.Sprint(name, codec, version), func(t *testing.T) {
					options := append(options, apache.WithCompression(codec), apache.WithCompressionLevel(1), apache.WithDataPageVersion(version), apache.WithDataPageSize(40000))
					requireReads(t, append(values, values...), write(t, fields, 2, values, nil, options...), 0)
				})
			}
		}
	}
}

func TestALargePage(t *testing.T) {
	values := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(values)
	fields := schema.FieldList{schema.NewInt64Node("x", apache.Repetitions.Required, -1)}
	requireReads(t, values, write(t, fields, 1, strided.As[int64](values), nil,
		apache.WithDictionaryDefault(false), apache.WithDataPageSize(8<<20), apache.WithCompression(compress.Codecs.Snappy)), 0)
}

func TestNullsAreNaNOrRefused(t *testing.T) {
	inner := schema.FieldList{schema.NewFloat64Node("x", apache.Repetitions.Optional, -1)}
	fields := schema.FieldList{schema.MustGroup(schema.NewGroupNode("outer", apache.Repetitions.Optional, inner, -1))}
	data := write(t, fields, 1, []float64{1, 4}, []int16{2, 0, 1, 2})
	requireReads(t, []float64{1, math.NaN(), math.NaN(), 4}, data, 0)
	f, err := parquet.Open(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	require.Equal(t, "outer.x", f.Columns[0].Name)
	require.True(t, f.Columns[0].HasNulls)

	fields = schema.FieldList{schema.NewInt32Node("x", apache.Repetitions.Optional, -1)}
	_, err = read(write(t, fields, 1, []int32{1}, []int16{1, 0}, apache.WithStats(false)), 0)
	require.ErrorIs(t, err, parquet.ErrNulls)
}

func TestTypes(t *testing.T) {
	annotated := func(logical schema.LogicalType, physical apache.Type, length int) schema.FieldList {
		return schema.FieldList{schema.MustPrimitive(schema.NewPrimitiveNodeLogical("x", apache.Repetitions.Required, logical, physical, length, -1))}
	}
	requireReads(t, []int8{-128, 7}, write(t, annotated(schema.NewIntLogicalType(8, true), apache.Types.Int32, 0), 1, []int32{-128, 7}, nil), 0)
	requireReads(t, []uint32{math.MaxUint32}, write(t, annotated(schema.NewIntLogicalType(32, false), apache.Types.Int32, 0), 1, []int32{-1}, nil), 0)

	flags := []bool{true, false, false, true, true, true, true, true, true, true, false}
	for _, encoding := range []apache.Encoding{apache.Encodings.Plain, apache.Encodings.RLE} {
		requireReads(t, flags, write(t, annotated(schema.NoLogicalType{}, apache.Types.Boolean, 0), 1, flags, nil, apache.WithEncoding(encoding)), 0)
	}
	halves := []apache.FixedLenByteArray{{1, 2}, {1, 2}, {1, 3}, {4, 3}}
	requireReads(t, []byte{1, 2, 1, 2, 1, 3, 4, 3}, write(t, annotated(schema.Float16LogicalType{}, apache.Types.FixedLenByteArray, 2), 1, halves, nil), 0)

	data := write(t, annotated(schema.DateLogicalType{}, apache.Types.Int32, 0), 1, []int32{1}, nil)
	f, err := parquet.Open(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	require.Equal(t, chunk.DType(0), f.Columns[0].DType)
	require.Equal(t, "dates", f.Columns[0].Holds)
}

func allocated(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestALargeFooterIsNotHeld(t *testing.T) {
	var fields schema.FieldList
	for i := range 100 {
		fields = append(fields, schema.NewInt32Node(fmt.Sprintf("%01000d", i), apache.Repetitions.Required, -1))
	}
	data := write(t, fields, 60, []int32{7}, nil, apache.WithDictionaryDefault(false))
	require.Greater(t, len(data), 6<<20)
	want := bytes.Repeat([]byte{7, 0, 0, 0}, 60)
	require.Less(t, allocated(func() { requireReads(t, want, data, 99) }), uint64(3<<20))
}

func TestNoChangedByteCrashesOrAllocatesMuch(t *testing.T) {
	fields := schema.FieldList{schema.NewInt32Node("x", apache.Repetitions.Optional, -1)}
	for _, options := range [][]apache.WriterProperty{
		{apache.WithCompression(compress.Codecs.Snappy)},
		{apache.WithDictionaryDefault(false), apache.WithEncoding(apache.Encodings.DeltaBinaryPacked), apache.WithDataPageVersion(apache.DataPageV2)},
	} {
		data := write(t, fields, 2, []int32{3, 9, 9, -4}, []int16{1, 1, 1, 1}, options...)
		for at := range data {
			for _, b := range []byte{0, 0x19, 0x7f, 0xff} {
				changed := bytes.Clone(data)
				changed[at] = b
				require.Less(t, allocated(func() { _, _ = read(changed, 0) }), uint64(4<<20))
			}
			_, err := read(data[:at], 0)
			require.Error(t, err)
		}
	}
}
