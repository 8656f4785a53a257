package formats_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/testkit/files"
)

// fixtures returns the contents of another package's files.
func fixtures(t testing.TB, pattern string) (contents [][]byte) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		contents = append(contents, []byte(files.Get(t, path)))
	}
	return contents
}

func FuzzTIFF(f *testing.F) {
	fuzzFile(f, "x.tif", append(fixtures(f, "../tiff/testdata/*.tif"), written(f, "x.tif"))...)
}

func FuzzParquetColumns(f *testing.F) {
	folder := f.TempDir()
	for _, seed := range append(fixtures(f, "../parquet/testdata/*.parquet"), written(f, "x.parquet")) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, key := range []string{"tensor", "lists", "gaps", "split"} {
			requireFrugal(t, folder, "x.parquet:"+key, map[string][]byte{"x.parquet": data})
		}
	})
}

func FuzzCheckpointIndex(f *testing.F) {
	folder, shard := f.TempDir(), written(f, "x.safetensors")
	f.Add([]byte(`{"metadata": {}, "weight_map": {"tensor": "x.safetensors"}}`))
	f.Fuzz(func(t *testing.T, index []byte) {
		requireFrugal(t, folder, "x.index.json", map[string][]byte{"x.index.json": index, "x.safetensors": shard})
	})
}

// fuzzMerge writes a key into files that may be anything. One that is refused must stay as it was.
func fuzzMerge(f *testing.F, name string, seeds ...[]byte) {
	path := filepath.Join(f.TempDir(), name)
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		require.NoError(t, os.WriteFile(path, data, 0o666))
		if files.Write(t, path+":added", files.Counting(chunk.Int8, 0, 2, 2)) != nil {
			require.Equal(t, string(data), files.Get(t, path))
		}
	})
}

func FuzzParquetMerge(f *testing.F) {
	fuzzMerge(f, "x.parquet", append(fixtures(f, "../parquet/testdata/table.parquet"), written(f, "x.parquet"))...)
}

func FuzzNPZMerge(f *testing.F) { fuzzMerge(f, "x.npz", written(f, "x.npz")) }
