package formats_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/apache/arrow/go/v17/arrow"
	"github.com/apache/arrow/go/v17/arrow/array"
	"github.com/apache/arrow/go/v17/arrow/ipc"
	"github.com/apache/arrow/go/v17/arrow/memory"
	"github.com/apache/arrow/go/v17/parquet"
	"github.com/apache/arrow/go/v17/parquet/file"
	"github.com/apache/arrow/go/v17/parquet/schema"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	_ "outcore/internal/format/formats" // for their endings
)

var (
	sample    = strided.Dense(strided.BytesOf([]int16{1, 2, 3, 4, 5, 6}), 2, chunk.Shape{2, 3})
	workspace = format.Workspace{Bounce: make([]byte, strided.BounceBytes)}
	cache     = make([]byte, 1<<20)
)

// written returns the sample as outcore writes it.
func written(t testing.TB, name string) []byte {
	draft := format.Draft{Address: format.Address{Path: filepath.Join(t.TempDir(), name)}, Job: "j", DType: chunk.Int16, Shape: sample.Shape()}
	sink, err := draft.Create(t.Context())
	require.NoError(t, err)
	require.NoError(t, errors.Join(sink.Write(t.Context(), chunk.Whole(draft.Shape), sample, nil), sink.Close(), format.Publish(t.Context(), draft)))
	data, err := os.ReadFile(draft.Path)
	require.NoError(t, err)
	return data
}

// readCorner writes some files into a folder, and reads the last elements of a source among them.
func readCorner(t *testing.T, folder, source string, files map[string][]byte) ([]byte, error) {
	for name, data := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(folder, name)), 0o777))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), data, 0o666))
	}
	address, err := format.Parse(folder + "/" + source)
	if err != nil {
		return nil, err
	}
	tensor, err := format.Open(t.Context(), address)
	if err != nil {
		return nil, err
	}
	defer tensor.Close()
	l := tensor.Layout()
	require.True(t, l.Valid(), "%+v", l)
	corner := chunk.Whole(l.Shape)
	for axis, n := range strided.Fit(l.Shape, nil, 64) {
		corner[axis] = chunk.Range(max(l.Shape[axis]-n, 0), min(n, l.Shape[axis]))
	}
	dst := strided.Dense(make([]byte, corner.Shape().Size()*l.DType.Size()), l.DType.Size(), corner.Shape())
	if workspace.Reset(cache); dst.Len() > 0 {
		err = tensor.Read(t.Context(), corner, dst, &workspace)
	}
	return dst.Data, err
}

// requireFrugal reads files that may be anything, which must end in elements or an error, and allocate little.
func requireFrugal(t *testing.T, folder, source string, files map[string][]byte) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _ = readCorner(t, folder, source, files)
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(96<<20))
}

func fuzzFile(f *testing.F, name string, seeds ...[]byte) {
	folder := f.TempDir()
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) { requireFrugal(t, folder, name, map[string][]byte{name: data}) })
}

func zipped(t testing.TB, method uint16) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	member, err := archive.CreateHeader(&zip.FileHeader{Name: "x.npy", Method: method})
	require.NoError(t, err)
	_, err = member.Write(written(t, "x.npy"))
	require.NoError(t, errors.Join(err, archive.Close()))
	return out.Bytes()
}

func record(t testing.TB) arrow.Record {
	fields := arrow.NewSchema([]arrow.Field{{Name: "s", Type: arrow.BinaryTypes.String}, {Name: "x", Type: arrow.PrimitiveTypes.Float32, Nullable: true}}, nil)
	r, _, err := array.RecordFromJSON(memory.DefaultAllocator, fields, bytes.NewBufferString(`[{"s":"a","x":1},{"s":"b"},{"s":"c","x":3}]`))
	require.NoError(t, err)
	return r
}

func TestEveryTruncationIsRefused(t *testing.T) {
	folder := t.TempDir()
	for source, data := range map[string][]byte{
		"x.npy": written(t, "x.npy"), "x.safetensors": written(t, "x.safetensors"), "x.arrow": written(t, "x.arrow"), "x.npz": zipped(t, zip.Deflate),
	} {
		got, err := readCorner(t, folder, source, map[string][]byte{source: data})
		require.NoError(t, err)
		require.Equal(t, sample.Data, got)
		for length := range data {
			_, err := readCorner(t, folder, source, map[string][]byte{source: data[:length]})
			require.ErrorContains(t, err, source, "cut to %d bytes", length)
		}
	}
}

func FuzzNPY(f *testing.F) { fuzzFile(f, "x.npy", written(f, "x.npy")) }

func FuzzNPZ(f *testing.F) { fuzzFile(f, "x.npz", zipped(f, zip.Store), zipped(f, zip.Deflate)) }

func FuzzSafetensors(f *testing.F) { fuzzFile(f, "x.safetensors", written(f, "x.safetensors")) }

func FuzzArrow(f *testing.F) {
	var stream bytes.Buffer
	writer := ipc.NewWriter(&stream, ipc.WithSchema(record(f).Schema()), ipc.WithZstd())
	require.NoError(f, errors.Join(writer.Write(record(f)), writer.Close()))
	fuzzFile(f, "x.arrow", written(f, "x.arrow"), stream.Bytes())
}

func FuzzParquet(f *testing.F) {
	var out bytes.Buffer
	x := schema.NewFloat32Node("x", parquet.Repetitions.Optional, -1)
	writer := file.NewParquetWriter(&out, schema.MustGroup(schema.NewGroupNode("root", parquet.Repetitions.Required, schema.FieldList{x}, -1)))
	column, err := writer.AppendRowGroup().NextColumn()
	require.NoError(f, err)
	_, err = column.(*file.Float32ColumnChunkWriter).WriteBatch([]float32{1, 3}, []int16{1, 0, 1}, nil)
	require.NoError(f, errors.Join(err, writer.Close()))
	fuzzFile(f, "x.parquet", out.Bytes())
}

func FuzzRaw(f *testing.F) {
	folder := f.TempDir()
	f.Add(">i2[2, 3]")
	f.Fuzz(func(t *testing.T, key string) {
		requireFrugal(t, folder, "x.raw:"+key, map[string][]byte{"x.raw": sample.Data})
	})
}

// bloscChunk returns the sample as one block that Blosc has shuffled and left uncompressed.
func bloscChunk(flags byte) []byte {
	data := []byte{2, 1, flags | 0x10, 2}
	for _, number := range []uint32{12, 12, 36, 20, 12} {
		data = binary.LittleEndian.AppendUint32(data, number)
	}
	return append(data, 1, 2, 3, 4, 5, 6, 0, 0, 0, 0, 0, 0)
}

const zarr2 = `{"zarr_format":2,"shape":[2,3],"chunks":[2,3],"dtype":"<i2","order":"C","fill_value":0,"compressor":{"id":"blosc"}}`

func FuzzZarr2(f *testing.F) {
	folder := f.TempDir()
	f.Add([]byte(zarr2), bloscChunk(1))
	f.Fuzz(func(t *testing.T, metadata, data []byte) {
		requireFrugal(t, folder, "x.zarr", map[string][]byte{"x.zarr/.zarray": metadata, "x.zarr/0.0": data})
	})
}

func FuzzBlosc(f *testing.F) {
	folder := f.TempDir()
	for codec := range byte(5) {
		f.Add(bloscChunk(codec<<5 | codec%2*3 + 1))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		requireFrugal(t, folder, "x.zarr", map[string][]byte{"x.zarr/.zarray": []byte(zarr2), "x.zarr/0.0": data})
	})
}

func FuzzZarr3(f *testing.F) {
	folder := f.TempDir()
	f.Add([]byte(`{"zarr_format":3,"shape":[2,3],"data_type":"int16","fill_value":"0x01","chunk_key_encoding":"v2",`+
		`"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2,3]}},"codecs":[{"name":"transpose","configuration":{"order":[1,0]}},`+
		`{"name":"sharding_indexed","configuration":{"chunk_shape":[3,2],"codecs":["bytes"],"index_codecs":["bytes"]}}]}`),
		append(bytes.Clone(sample.Data), strided.BytesOf([]uint64{0, 12})...))
	f.Fuzz(func(t *testing.T, metadata, data []byte) {
		requireFrugal(t, folder, "x.zarr", map[string][]byte{"x.zarr/zarr.json": metadata, "x.zarr/0.0": data})
	})
}
