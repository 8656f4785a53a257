// Package reference compares what outcore reads from HDF5 and NetCDF files with what h5py and xarray read.
//
// A package keeps samples in testdata/samples, which its testdata/write.py writes, and what the libraries read from them in
// testdata/expected.json. With OUTCORE_TEST_PYTHON set, go test -update writes both anew.
package reference

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/hex"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/testkit/files"
)

//go:embed expect.py
var expectScript string

var update = flag.Bool("update", false, "write the samples, and what their libraries read from them")

// Folder is where a package's samples are.
const Folder = "testdata/samples"

// File is what a library reads from a file.
type File struct {
	Keys   map[string]Key
	Groups map[string]format.Attributes
}

// Key is a tensor or an array of strings. For anything else it is empty.
type Key struct {
	DType      string
	Shape      chunk.Shape
	SHA256     string
	Strings    []string
	Dimensions []string
	Attributes format.Attributes
}

func python(t testing.TB, args ...string) []byte {
	interpreter := os.Getenv("OUTCORE_TEST_PYTHON")
	if interpreter == "" {
		t.Skip("set OUTCORE_TEST_PYTHON to a Python with h5py, netCDF4 and xarray")
	}
	var errors bytes.Buffer
	command := exec.CommandContext(t.Context(), interpreter, append([]string{"-B"}, args...)...)
	// The filters that conda-forge's NetCDF brings serve h5py too.
	command.Env, command.Stderr = append(os.Environ(), "HDF5_PLUGIN_PATH="+filepath.Join(interpreter, "../../lib/hdf5/plugin")), &errors
	output, err := command.Output()
	require.NoError(t, err, errors.String())
	return output
}

// write has write.py write a set of files into a folder, and returns what the libraries read from them.
func write(t testing.TB, set, folder string) []byte {
	python(t, "testdata/write.py", set, folder)
	paths, err := filepath.Glob(folder + "/*")
	require.NoError(t, err)
	return python(t, append([]string{"-c", expectScript}, paths...)...)
}

func parse(t testing.TB, document []byte) (all map[string]File) {
	require.NoError(t, format.DecodeJSON(document, &all))
	require.NotEmpty(t, all)
	return all
}

// Samples returns what the samples hold, by their names.
func Samples(t testing.TB) map[string]File {
	if *update {
		require.NoError(t, os.WriteFile("testdata/expected.json", write(t, "samples", Folder), 0o666))
		*update = false
	}
	return parse(t, []byte(files.Get(t, "testdata/expected.json")))
}

// Large writes the files that are too large to keep into a folder, and returns what they hold. It needs Python.
func Large(t testing.TB, folder string) map[string]File { return parse(t, write(t, "large", folder)) }

// List opens a file until the test ends.
func List(t testing.TB, place string) *format.Container {
	address, err := format.Parse(place)
	require.NoError(t, err)
	c, err := format.List(t.Context(), address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// RequireAll checks the files in a folder, which may be remote.
func RequireAll(t *testing.T, folder string, all map[string]File) {
	for name, want := range all {
		t.Run(name, func(t *testing.T) {
			c := List(t, folder+"/"+name)
			for group, attributes := range want.Groups {
				requireAttributes(t, attributes, c.Attributes[group], group)
			}
			for key, want := range want.Keys {
				require.Contains(t, c.Keys, key)
				RequireKey(t, c, slices.Index(c.Keys, key), want)
			}
		})
	}
}

// RequireKey checks one of a container's keys.
func RequireKey(t testing.TB, c *format.Container, i int, want Key) {
	var description format.Description
	key := c.Keys[i]
	source, err := c.Open(i)
	if want.DType != "" {
		require.NoError(t, err, key)
		x, err := files.ReadAll(t, source)
		require.NoError(t, err, key)
		require.Equal(t, []any{want.DType, want.Shape, want.SHA256}, []any{x.DType.String(), x.Shape, hashOf(x)}, key)
		requireRegions(t, source, x, key)
		description = format.Describe(source)
	} else {
		require.ErrorIs(t, err, format.ErrNotNumbers, key)
		text, err := c.Text(t.Context(), i)
		require.NoError(t, err, key)
		if require.Equal(t, want.Strings == nil, text == nil, key); text == nil {
			return
		}
		require.True(t, slices.Equal(want.Shape, text.Shape) && slices.Equal(want.Strings, text.Values), "%s: %v %q", key, text.Shape, text.Values)
		description = text.Description
	}
	require.True(t, slices.Equal(want.Dimensions, description.Dimensions), "%s: %q, not %q", key, description.Dimensions, want.Dimensions)
	requireAttributes(t, want.Attributes, description.Attributes, key)
}

// hashOf returns the hash of a tensor in which all NaNs have been made NumPy's.
func hashOf(x files.Tensor) string {
	data := slices.Clone(x.Data)
	if x.DType.Kind() == chunk.Float && len(data) > 0 {
		nan := convert.To(x.DType, chunk.Float64, math.Float64frombits(0x7ff8<<48))
		for i, value := range convert.From[float64](chunk.Float64, x.DType, data) {
			if math.IsNaN(value) {
				copy(data[i*len(nan):], nan)
			}
		}
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// requireRegions reads random regions into memory with gaps, by turns with a cache and by streaming each chunk.
func requireRegions(t testing.TB, source format.Source, whole files.Tensor, key string) {
	random, size := rand.New(rand.NewPCG(1, 2)), whole.DType.Size()
	w := format.Workspace{Bounce: bounce}
	for turn := range min(len(whole.Data)/16, 4) {
		r := chunk.Whole(whole.Shape)
		for axis, n := range whole.Shape {
			start, step := random.Int64N(n), 1+random.Int64N(3)
			r[axis] = chunk.Span{Start: start, Step: step, Count: 1 + random.Int64N(strided.CeilDiv(n-start, step))}
		}
		want, got := strided.Dense(make([]byte, 2*size*r.Shape().Size()), 2*size, r.Shape()), strided.Dense(make([]byte, 2*size*r.Shape().Size()), 2*size, r.Shape())
		want.Size, got.Size = size, size
		strided.Copy(want, strided.Dense(whole.Data, size, whole.Shape).Box(r))
		w.Reset(cache[:turn%2*len(cache)])
		require.NoError(t, source.Read(t.Context(), r, got, &w), "%s %v", key, r)
		require.True(t, bytes.Equal(want.Data, got.Data), "%s %v", key, r)
	}
}

var bounce, cache = make([]byte, strided.BounceBytes), make([]byte, 8<<20)

// requireAttributes compares attributes by value, since Python spells some floats in another way.
func requireAttributes(t testing.TB, want, got format.Attributes, of string) {
	values := func(attributes format.Attributes) map[string]any {
		all := map[string]any{}
		for name, text := range attributes {
			var value any
			require.NoError(t, format.DecodeJSON(text, &value))
			all[name] = value
		}
		return all
	}
	require.Equal(t, values(want), values(got), "the attributes of %q", of)
}
