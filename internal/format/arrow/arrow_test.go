package arrow

import (
	"errors"
	"math"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/testkit/files"
)

// sample returns a batch of three rows.
func sample(t *testing.T) arrow.Record {
	metadata := arrow.NewMetadata([]string{"by"}, []string{"me"})
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "kind", Type: &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}},
		{Name: "x", Type: arrow.PrimitiveTypes.Float32, Nullable: true},
		{Name: "when", Type: arrow.ListOf(arrow.FixedWidthTypes.Timestamp_ms), Nullable: true, Metadata: metadata},
	}, &metadata)
	r, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"kind": "a", "x": 1, "when": ["2020-01-01"]}, {"kind": "b"}, {"kind": "a", "x": 3, "when": []}]`))
	require.NoError(t, err)
	return r
}

// writeTwice has Arrow's own writer write a file of two such batches.
func writeTwice(t *testing.T, path string, r arrow.Record, options ...ipc.Option) {
	out, err := os.Create(path)
	require.NoError(t, err)
	w, err := ipc.NewFileWriter(out, append(options, ipc.WithSchema(r.Schema()))...)
	require.NoError(t, err)
	require.NoError(t, errors.Join(w.Write(r), w.Write(r), w.Close(), out.Close()))
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	path := t.TempDir() + "/x.arrow"
	for d := range numberTypes {
		for _, shape := range [][]int64{{0}, {5}, {3, 2, 2}} {
			require.NoError(t, files.Write(t, path, files.Counting(d, 0, shape...)))
			files.Require(t, path, files.Counting(d, 0, shape...))
		}
	}
	require.ErrorContains(t, files.Write(t, path, files.Counting(chunk.Int8, 0)), "needs rows")
}

func TestTheOtherColumnsStay(t *testing.T) {
	path, r := t.TempDir()+"/t.feather", sample(t)
	x, rows := files.Counting(chunk.Int16, 0, 6), files.Counting(chunk.Float64, 0, 6, 2)
	for _, options := range [][]ipc.Option{nil, {ipc.WithZstd()}, {ipc.WithLZ4()}} {
		writeTwice(t, path, r, options...)
		require.NoError(t, errors.Join(files.Write(t, path+":x", x), files.Write(t, path+":rows", rows)))
		files.Require(t, path+":x", x)
		files.Require(t, path+":rows", rows)

		reader, err := ipc.NewFileReader(strings.NewReader(files.Get(t, path)))
		require.NoError(t, err)
		require.Equal(t, r.Schema().Metadata(), reader.Schema().Metadata())
		second, err := reader.RecordAt(1)
		require.NoError(t, err)
		require.Equal(t, []int16{3, 4, 5}, second.Column(1).(*array.Int16).Int16Values())
		for _, i := range []int{0, 2} {
			require.True(t, r.Schema().Field(i).Equal(reader.Schema().Field(i)))
			require.True(t, array.Equal(r.Column(i), second.Column(i)))
		}
	}
}

func TestAColumnOfAnotherLengthIsRefused(t *testing.T) {
	path, x := t.TempDir()+"/t.feather", files.Counting(chunk.Int16, 0, 5)
	d, err := files.Draft(t, "job", path+":y", x)
	require.NoError(t, err)
	files.Fill(t, d, x)
	writeTwice(t, path, sample(t))
	before := files.Get(t, path)
	require.ErrorContains(t, files.Write(t, path+":x", x), `"x" would have 5 rows, and the others have 6`)
	require.True(t, fault.IsRefusal(format.Publish(t.Context(), d)), "the file has changed since the draft was checked")
	require.Equal(t, before, files.Get(t, path))
}

func TestMergingHoldsNoColumn(t *testing.T) {
	path, x := t.TempDir()+"/t.arrow", files.Tensor{DType: chunk.Int8, Shape: chunk.Shape{16 << 20}, Data: make([]byte, 16<<20)}
	require.NoError(t, files.Write(t, path+":a", x))
	d, err := files.Draft(t, "job", path+":b", x)
	require.NoError(t, err)
	files.Fill(t, d, x)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, format.Publish(t.Context(), d))
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4<<20))
}

func TestNoChangedByteCrashesAMerge(t *testing.T) {
	path, x := t.TempDir()+"/t.arrow", files.Counting(chunk.Int16, 0, 6)
	writeTwice(t, path, sample(t))
	whole, refused := files.Get(t, path), 0
	for i := 0; i < len(whole); i += 5 {
		damaged := whole[:i] + "\xfe" + whole[i+1:]
		files.Put(t, path, damaged)
		if files.Write(t, path+":y", x) != nil {
			refused++
			require.Equal(t, damaged, files.Get(t, path))
		}
	}
	require.Positive(t, refused)
}

func TestListsOfOneLengthAreAxesAndNullsAreNaN(t *testing.T) {
	path, list := t.TempDir()+"/t.arrow", arrow.ListOf(arrow.PrimitiveTypes.Int16)
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "lists", Type: arrow.LargeListOf(list)}, {Name: "ragged", Type: list}, {Name: "absent", Type: list, Nullable: true},
		{Name: "gaps", Type: arrow.PrimitiveTypes.Uint8, Nullable: true},
	}, nil)
	r, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(
		`[{"lists": [[0, 1]], "ragged": [1], "absent": [1], "gaps": 7}, {"lists": [[2, 3]], "ragged": [1, 2, 3]}]`))
	require.NoError(t, err)
	for _, options := range [][]ipc.Option{nil, {ipc.WithZstd()}} {
		writeTwice(t, path, r, options...)
		files.Require(t, path+":lists", files.Tensor{DType: chunk.Int16, Shape: chunk.Shape{4, 1, 2}, Data: strided.BytesOf([]int16{0, 1, 2, 3, 0, 1, 2, 3})})
		files.Require(t, path+":gaps", files.Tensor{DType: chunk.Float64, Shape: chunk.Shape{4}, Data: strided.BytesOf([]float64{7, math.NaN(), 7, math.NaN()})})
		for key, message := range map[string]string{"ragged": "the lengths 1 and 3", "absent": "rows are null"} {
			_, err := files.Open(t, path+":"+key)
			require.ErrorContains(t, err, message)
		}
	}
}
