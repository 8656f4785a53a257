package safetensors

import (
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/testkit/files"
)

func TestAKeyComesFromTheShardThatHasIt(t *testing.T) {
	folder := t.TempDir()
	tensors := map[string]files.Tensor{"a": files.Counting(chunk.Int8, 0, 2), "b": files.Counting(chunk.Float32, 1), "c": files.Counting(chunk.Int8, 2, 2, 2)}
	for key, shard := range map[string]int{"a": 1, "b": 2, "c": 2} {
		require.NoError(t, files.Write(t, fmt.Sprintf("%s/m-%d.safetensors:%s", folder, shard, key), tensors[key]))
	}
	index := folder + "/m.safetensors.index.json"
	files.Put(t, index, "\ufeff"+`{"weight_map": {"a": "m-1.safetensors", "b": "m-2.safetensors", "c": "./m-2.safetensors"}}`)
	for _, path := range []string{index, folder + "/m-*.safetensors"} {
		c, err := format.List(t.Context(), format.Address{Path: path})
		require.NoError(t, err)
		require.Equal(t, []string{"a", "b", "c"}, c.Keys)
		for i, key := range c.Keys {
			files.Require(t, path+":"+key, tensors[key])
			source, err := c.Open(i)
			require.NoError(t, err)
			got, err := files.ReadAll(t, source)
			require.NoError(t, err)
			require.Equal(t, tensors[key], got)
		}
		require.NoError(t, c.Close())
		_, err = files.Read(t, path)
		require.ErrorContains(t, err, `pick one as PATH:KEY from "a" "b" "c"`)
		_, err = files.Read(t, path+":d")
		require.ErrorContains(t, err, `no key "d"`)
	}

	require.NoError(t, files.Write(t, folder+"/m-2.safetensors:a", files.Counting(chunk.Int8, 2, 3)))
	files.Require(t, folder+"/m-*.safetensors:a", files.Counting(chunk.Int8, 0, 5)) // every file has it
	files.Require(t, index+":a", tensors["a"])
	require.NoError(t, files.Write(t, folder+"/m-3.safetensors:d", tensors["a"]))
	_, err := files.Read(t, folder+"/m-*.safetensors:a")
	require.ErrorContains(t, err, "not every file does")

	require.NoError(t, os.Remove(folder+"/m-2.safetensors"))
	files.Require(t, index+":a", tensors["a"])
	_, err = files.Read(t, index+":b")
	require.ErrorContains(t, err, "m-2.safetensors")
	files.Require(t, folder+"/m-*.safetensors", files.Tensor{DType: chunk.Int8, Shape: chunk.Shape{4}, Data: []byte{0, 1, 0, 1}})
}

func TestAnIndexNamesOnlyShardsBesideIt(t *testing.T) {
	folder, elsewhere := t.TempDir(), t.TempDir()
	a := format.Address{Path: folder + "/m.index.json"}
	require.NoError(t, files.Write(t, elsewhere+"/m.safetensors:b", files.Counting(chunk.Int8, 0)))
	require.NoError(t, os.Symlink(elsewhere+"/m.safetensors", folder+"/m.safetensors"))
	for index, message := range map[string]string{
		`{"weight_map": {"a": "../m.safetensors"}}`: "not in its folder", `{"weight_map": {"a": "/m.safetensors"}}`: "not in its folder",
		`{"weight_map": {"a": "m.bin"}}`: "pickles", `{"weight_map": {"a": "m.safetensors"}}`: "no such key", `{}`: "no weight_map", `{`: "not the index",
	} {
		files.Put(t, a.Path, index)
		_, err := files.Read(t, a.Path)
		require.ErrorContains(t, err, message)
	}
	files.Put(t, a.Path, `{"weight_map": {"b": "m.safetensors"}}`)
	require.False(t, a.Under([]string{folder}))
	require.True(t, a.Under([]string{folder, elsewhere}))
}

func TestFloat8IsReadAsFloat32(t *testing.T) {
	path, nan, infinity := t.TempDir()+"/x.safetensors", float32(math.NaN()), float32(math.Inf(1))
	for name, want := range map[string][]float32{
		"F8_E4M3":     {0x1p-9, 352, 384, 448, nan, -0x1p-9},
		"F8_E5M2":     {0x1p-16, 57344, infinity, nan, nan, -0x1p-16},
		"F8_E4M3FNUZ": {0x1p-10, 176, 192, 224, 240, -0x1p-10},
		"F8_E8M0":     {0x1p-126, 0x1p-4, 0x1p-3, 0x1p-1, 1, 4},
	} {
		header := padHeader(fmt.Appendf(nil, `{"w":{"dtype":%q,"shape":[2,3],"data_offsets":[0,6]}}`, name))
		files.Put(t, path, string(header)+"\x01\x7b\x7c\x7e\x7f\x81")
		files.Require(t, path, files.Tensor{DType: chunk.Float32, Shape: chunk.Shape{2, 3}, Data: strided.BytesOf(want)})
	}
}
