package parquet_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	apache "github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/compress"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/testkit/fakes3"
	"outcore/internal/testkit/files"
)

const sampleTable = "testdata/table.parquet"

var sampleLists = files.Counting(chunk.Int16, 0, 2, 3, 2)

func floats(values ...float64) files.Tensor {
	return files.Tensor{DType: chunk.Float64, Shape: chunk.Shape{int64(len(values))}, Data: strided.BytesOf(values)}
}

func TestListsOfOneLengthAreAxes(t *testing.T) {
	files.Require(t, sampleTable+":lists", sampleLists)
	files.Require(t, sampleTable+":gaps", floats(math.NaN(), 7))
	for key, message := range map[string]string{"ragged": "the lengths 1 and 2", "absent": "rows are null", "text": "strings"} {
		_, err := files.Open(t, sampleTable+":"+key)
		require.ErrorContains(t, err, message)
	}
}

func TestIntegersWithNullsThatNoStatisticCountsAreFloats(t *testing.T) {
	path, fields := t.TempDir()+"/x.pq", schema.FieldList{schema.NewInt32Node("x", apache.Repetitions.Optional, -1)}
	files.Put(t, path, string(write(t, fields, 1, []int32{1}, []int16{1, 0}, apache.WithStats(false))))
	files.Require(t, path, floats(1, math.NaN()))
}

func TestAPageAboveTheBudgetIsStreamed(t *testing.T) {
	path, values := t.TempDir()+"/x.parquet", make([]int64, 5<<20)
	for i := range values {
		values[i] = int64(i / 7 % 1000)
	}
	fields := schema.FieldList{schema.NewInt64Node("x", apache.Repetitions.Required, -1)}
	files.Put(t, path, string(write(t, fields, 1, values, nil,
		apache.WithDictionaryDefault(false), apache.WithDataPageSize(1<<30), apache.WithCompression(compress.Codecs.Snappy))))
	source, err := files.Open(t, path)
	require.NoError(t, err)
	last, w := make([]int64, 10), &format.Workspace{Bounce: make([]byte, strided.BounceBytes)}
	require.Less(t, allocated(func() {
		require.NoError(t, source.Read(t.Context(), chunk.Region{chunk.Range(5<<20-10, 10)}, strided.Dense(strided.BytesOf(last), 8, chunk.Shape{10}), w))
	}), uint64(8<<20))
	require.Equal(t, values[len(values)-10:], last)
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	path := t.TempDir() + "/x.parquet"
	for d := chunk.Bool; d <= chunk.Float64; d++ {
		for _, shape := range [][]int64{{0}, {11}, {0, 2}, {3, 1}, {2, 3, 1, 2}} {
			if x := files.Counting(d, -2, shape...); d != chunk.BFloat16 {
				require.NoError(t, files.Write(t, path, x))
				files.Require(t, path+":tensor", x)
			}
		}
	}
	for _, shape := range []chunk.Shape{{7001, 100}, {2, 3, 100_001}} { // several pages, and rows of several pages
		x := files.Tensor{DType: chunk.Int64, Shape: shape, Data: make([]byte, 8*shape.Size())}
		_, _ = rand.NewChaCha8([32]byte{}).Read(x.Data)
		require.NoError(t, files.Write(t, path, x))
		got, err := files.Read(t, path)
		require.NoError(t, err)
		require.True(t, bytes.Equal(x.Data, got.Data), "the elements differ")
	}
	require.ErrorContains(t, files.Write(t, path, files.Counting(chunk.Complex64, 0, 2)), "no complex64")
	require.ErrorContains(t, files.Write(t, path, files.Counting(chunk.Int8, 0)), "needs rows")
}

// readWithArrow has Arrow's own reader read the values of a column in the second row group.
func readWithArrow[T any](t *testing.T, path string, column int) []T {
	reader, err := file.NewParquetReader(strings.NewReader(files.Get(t, path)))
	require.NoError(t, err)
	require.Equal(t, "me", *reader.MetaData().KeyValueMetadata().FindValue("by"))
	pages, err := reader.RowGroup(1).Column(column)
	require.NoError(t, err)
	values := make([]T, 9)
	_, n, err := pages.(interface {
		ReadBatch(int64, []T, []int16, []int16) (int64, int, error)
	}).ReadBatch(9, values, make([]int16, 9), make([]int16, 9))
	require.NoError(t, err)
	return values[:n]
}

func TestTheOtherColumnsStay(t *testing.T) {
	path, x := t.TempDir()+"/t.parquet", files.Counting(chunk.Uint8, 5, 2)
	files.Put(t, path, files.Get(t, sampleTable))
	require.NoError(t, files.WriteAll(t, map[string]files.Tensor{path + ":gaps": x, path + ":new": sampleLists}))
	for key, want := range map[string]files.Tensor{"gaps": x, "new": sampleLists, "lists": sampleLists, "record.x": files.Counting(chunk.Int64, 0, 2)} {
		files.Require(t, path+":"+key, want)
	}
	require.Equal(t, []apache.ByteArray{[]byte("d")}, readWithArrow[apache.ByteArray](t, path, 2))
	require.Equal(t, []int32{6}, readWithArrow[int32](t, path, 4))
	require.Equal(t, []float64{2, 3}, readWithArrow[float64](t, path, 5))
	require.Equal(t, []int32{6, 7, 8, 9, 10, 11}, readWithArrow[int32](t, path, 7))

	merged := files.Get(t, path)
	require.NoError(t, files.Write(t, path+":gaps", x))
	require.Equal(t, merged, files.Get(t, path), "nothing stays of a column that is replaced")
	require.ErrorContains(t, files.Write(t, path+":x", files.Counting(chunk.Int8, 0, 3)), `"x" would have 3 rows, and the others have 2`)
	require.ErrorContains(t, files.Write(t, path+":record.x", x), "field of a record")
	require.Equal(t, merged, files.Get(t, path))
}

func TestAFolderOfPartsIsOneTable(t *testing.T) {
	server, folder := fakes3.Start(t), t.TempDir()
	server.Use(t)
	part := func(x files.Tensor) string {
		require.NoError(t, files.Write(t, folder+"/part.parquet", x))
		return files.Get(t, folder+"/part.parquet")
	}
	nulls := write(t, schema.FieldList{schema.NewInt32Node("tensor", apache.Repetitions.Optional, -1)}, 1, []int32{4}, []int16{0, 1})
	for name, data := range map[string]string{
		"_SUCCESS": "", ".part-0.crc": "sum", "day=1/part-0.parquet": part(files.Counting(chunk.Int32, 0, 0)),
		"day=1/part-10.parquet": part(files.Counting(chunk.Int32, 0, 2)), "day=1/part-2.parquet": part(files.Counting(chunk.Int32, 2, 1)),
		"day=2/000000_0": string(nulls),
	} {
		files.Put(t, folder+"/t.parquet/"+name, data)
		server.Put("t.parquet/"+name, []byte(data))
	}
	for _, root := range []string{folder, "s3://bucket"} {
		files.Require(t, root+"/t.parquet/", floats(0, 1, 2, math.NaN(), 4))
		c, err := format.List(t.Context(), format.Address{Path: root + "/t.parquet"})
		require.NoError(t, err)
		require.Equal(t, []string{"tensor"}, c.Keys)
		source, err := c.Open(0)
		require.NoError(t, err)
		require.Equal(t, chunk.Shape{5}, source.Layout().Shape)
		require.NoError(t, c.Close())
	}
	for i, c := range []struct{ name, message string }{{"_SUCCESS", "without any"}, {"notes.txt", "notes.txt"}, {"_delta_log/0.json", "Delta Lake"}} {
		path := fmt.Sprintf("%s/%d.parquet", folder, i)
		files.Put(t, path+"/"+c.name, "")
		_, err := files.Open(t, path)
		require.ErrorContains(t, err, c.message)
	}
}
