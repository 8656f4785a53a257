package safetensors

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/format"
	"outcore/internal/testkit/files"
)

func TestEveryTypeIsAddedAlignedAndReadBack(t *testing.T) {
	path := t.TempDir() + "/m.safetensors"
	files.Put(t, path, string(padHeader([]byte(`{"__metadata__":{"format":"pt"},"small":{"dtype":"F8_E4M3","shape":[3],"data_offsets":[0,3]}}`)))+"abc")
	for name, d := range dtypes {
		require.NoError(t, files.Write(t, path+":"+name, files.Counting(chunk.Int8, 0, 5)))
		require.NoError(t, files.Write(t, path+":"+name, files.Counting(d, 0, 3)))
	}
	for name, d := range dtypes {
		files.Require(t, path+":"+name, files.Counting(d, 0, 3))
	}
	source, err := files.Open(t, path+":I8")
	require.NoError(t, err)
	tensors, metadata, err := listTensors(source.(format.Dense).File)
	require.NoError(t, err)
	require.JSONEq(t, `{"format":"pt"}`, string(metadata))
	require.Len(t, tensors, len(dtypes)+1)
	var next int64
	for _, tensor := range tensors {
		require.Equal(t, next, tensor.Offsets[0])
		require.Zero(t, (tensor.start+next)%tensor.width())
		if next = tensor.Offsets[1]; tensor.key == "small" {
			require.Equal(t, "abc", files.Get(t, path)[tensor.start+next-3:][:3])
		}
	}
}

func TestWithoutAKeyTheFileIsReplaced(t *testing.T) {
	path, x := t.TempDir()+"/m.safetensors", files.Counting(chunk.Int8, 0, 5)
	files.Put(t, path, "some notes, and no tensor")
	require.ErrorContains(t, files.Write(t, path+":a", x), "leave out the :KEY")
	require.NoError(t, files.Write(t, path, x))
	files.Require(t, path+":tensor", x)
	require.ErrorContains(t, files.Write(t, path+":"+metadataKey, x), "reserves")
	require.ErrorContains(t, files.Write(t, path, files.Counting(chunk.Complex128, 0)), "no complex128")
}

func TestJobsThatAddKeysTakeTurns(t *testing.T) {
	folder := t.TempDir()
	var drafts []format.Draft
	for i := range int64(8) {
		x := files.Counting(chunk.Int32, i, 100)
		d, err := files.Draft(t, fmt.Sprint("job", i), fmt.Sprint(folder, "/m.safetensors:", i), x)
		require.NoError(t, err)
		files.Fill(t, d, x)
		drafts = append(drafts, d)
	}
	var jobs sync.WaitGroup
	for _, d := range append(drafts, drafts...) {
		jobs.Go(func() { assert.NoError(t, format.Publish(t.Context(), d)) })
	}
	jobs.Wait()
	for i, d := range drafts {
		files.Require(t, d.String(), files.Counting(chunk.Int32, int64(i), 100))
	}
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Len(t, left, 1)
}
