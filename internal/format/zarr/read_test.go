package zarr

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/files"
)

func TestEveryTypeAndRankIsReadBack(t *testing.T) {
	place := t.TempDir() + "/x.zarr"
	for d := chunk.Bool; d <= chunk.Complex128; d++ {
		for _, shape := range [][]int64{{}, {5}, {3, 0}, {3, 4, 5}} {
			x := files.Counting(d, 0, shape...)
			require.NoError(t, files.Write(t, place, x))
			files.Require(t, place, x)
		}
	}
}

func TestVersion2InFortranOrderWithAnAbsentChunk(t *testing.T) {
	place := t.TempDir() + "/x.zarr"
	files.Put(t, place+"/.zarray", `{"zarr_format": 2, "shape": [2, 4], "chunks": [2, 2], "dtype": ">i2", "order": "F", "fill_value": 9, "compressor": {"id": "gzip"}}`)
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write([]byte{0, 1, 0, 2, 0, 3, 0, 4})
	require.NoError(t, errors.Join(err, w.Close()))
	files.Put(t, place+"/0.1", compressed.String())
	want := files.Tensor{DType: chunk.Int16, Shape: chunk.Shape{2, 4}, Data: strided.BytesOf([]int16{9, 9, 1, 3, 9, 9, 2, 4})}
	require.Nil(t, files.Require(t, place, want).Encoding, "a plain fill_value stands for no missing element")
	files.Put(t, place+"/.zattrs", `{"_ARRAY_DIMENSIONS": ["y", "x"], "low": NaN}`)
	require.Equal(t, [][]byte{{9, 0}}, files.Require(t, place, want).Encoding.Missing)
}

func TestXarraysFillValue(t *testing.T) {
	place := t.TempDir() + "/x.zarr"
	for attribute, want := range map[string][][]byte{
		`"AAAAAICHw8A="`: {strided.BytesOf([]float32{-9999})}, `-9999`: {strided.BytesOf([]float32{-9999})}, `"AAAAAAAA+H8="`: nil, `NaN`: nil,
	} {
		files.Put(t, place+"/zarr.json", fmt.Sprintf(`{"zarr_format": 3, "shape": [], "data_type": "float32", "fill_value": 0, "codecs": ["bytes"], `+
			`"chunk_key_encoding": "default", "chunk_grid": "regular", "attributes": {"_FillValue": %s}}`, attribute))
		var got [][]byte
		if e := files.Require(t, place, files.Counting(chunk.Float32, 0)).Encoding; e != nil {
			got = e.Missing
		}
		require.Equal(t, want, got, attribute)
	}
}

func TestADamagedChunkIsAnErrorThatNamesIt(t *testing.T) {
	place, x := t.TempDir()+"/x.zarr", files.Counting(chunk.Int64, 1<<40, 2)
	require.NoError(t, files.Write(t, place, x))
	whole := files.Get(t, place+"/c/0")
	for i := range len(whole) {
		flipped := []byte(whole)
		flipped[i] ^= 1
		for _, damaged := range []string{whole[:i], string(flipped)} {
			files.Put(t, place+"/c/0", damaged)
			if got, err := files.Read(t, place); err == nil {
				require.Equal(t, x, got, "byte %d", i)
			} else {
				require.ErrorContains(t, err, "chunk c/0")
			}
		}
	}
}
