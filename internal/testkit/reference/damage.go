package reference

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

// requireSurvives writes a file that may be anything, and reads a corner of each of its first keys. That must end in
// elements or in errors, none of them from a fault of the reader's, and allocate little.
func requireSurvives(t *testing.T, path string, data []byte) {
	require.NoError(t, os.WriteFile(path, data, 0o666))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	requireNoFault := func(err error) bool {
		if err != nil {
			require.NotContains(t, err.Error(), "runtime error")
		}
		return err == nil
	}
	c, err := format.List(t.Context(), format.Address{Path: path})
	if !requireNoFault(err) {
		require.ErrorContains(t, err, filepath.Base(path))
		return
	}
	defer c.Close()
	for i := range min(len(c.Keys), 40) {
		source, err := c.Open(i)
		if requireNoFault(err) {
			err = readCorner(t, source)
		} else {
			_, err = c.Text(t.Context(), i)
		}
		requireNoFault(err)
	}
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(96<<20))
}

func readCorner(t *testing.T, source format.Source) error {
	l := source.Layout()
	require.True(t, l.Valid(), "%+v", l)
	if l.Shape.Size() == 0 {
		return nil
	}
	corner := chunk.Whole(l.Shape)
	for axis, n := range strided.Fit(l.Shape, nil, 64) {
		corner[axis] = chunk.Range(l.Shape[axis]-n, n)
	}
	w := format.Workspace{Bounce: bounce}
	w.Reset(cache)
	return source.Read(t.Context(), corner, strided.Dense(make([]byte, 64*l.DType.Size()), l.DType.Size(), corner.Shape()), &w)
}

// RequireSurvivesDamage changes random bytes of some samples, many times over.
func RequireSurvivesDamage(t *testing.T, names ...string) {
	folder, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	for _, name := range names {
		for range 60 {
			data, err := os.ReadFile(filepath.Join(Folder, name))
			require.NoError(t, err)
			for range 1 + random.IntN(len(data)/500+1) {
				data[random.IntN(len(data))] = []byte{0, 1, 0x7f, 0xff, byte(random.Int())}[random.IntN(5)]
			}
			requireSurvives(t, filepath.Join(folder, name), data)
		}
	}
}

// Fuzz fuzzes the reader of files with an ending, starting from the samples whose names match a pattern.
func Fuzz(f *testing.F, pattern, ending string) {
	paths, _ := filepath.Glob(filepath.Join(Folder, pattern))
	require.NotEmpty(f, paths)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		require.NoError(f, err)
		f.Add(data)
	}
	path := filepath.Join(f.TempDir(), "x"+ending)
	f.Fuzz(func(t *testing.T, data []byte) { requireSurvives(t, path, data) })
}
