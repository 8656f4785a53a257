package netcdf

import (
	"math"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/testkit/files"
	"outcore/internal/testkit/reference"
)

func sample(name string) string { return filepath.Join(reference.Folder, name) }

func TestSamplesReadAsXarrayReadsThem(t *testing.T) {
	samples := reference.Samples(t)
	reference.RequireAll(t, reference.Folder, samples)
	for name, want := range samples {
		require.Len(t, reference.List(t, sample(name)).Keys, len(want.Keys), "a dimension alone is no key of %s", name)
	}
}

func TestLargeFilesReadAsXarrayReadsThem(t *testing.T) {
	folder := t.TempDir()
	reference.RequireAll(t, folder, reference.Large(t, folder))
}

func TestEachFileOfAPatternIsDecodedByItsOwnAttributes(t *testing.T) {
	source, err := files.Open(t, sample("year-*.nc:t"))
	require.NoError(t, err)
	x, err := files.ReadAll(t, source)
	require.NoError(t, err)
	require.Equal(t, chunk.Float64, x.DType)
	values := strided.As[float64](x.Data)
	require.True(t, math.IsNaN(values[1]))
	values[1] = 99
	require.Equal(t, []float64{-4, 99, 0, -1.5, -0.5, 0.5, -2, -1, 0}, values)
	require.Nil(t, source.Layout().Encoding)
	require.Equal(t, format.Description{Dimensions: []string{"time"}, Attributes: format.Attributes{"units": format.AttributeOf("K")}}, format.Describe(source))
}

func TestPackedGivesTheStoredElements(t *testing.T) {
	for _, name := range []string{"cdf1.nc", "hdf5.nc", "cdf[1].nc"} {
		address, err := format.Parse(sample(name) + ":t")
		require.NoError(t, err)
		address.Packed = true
		source, err := format.Open(t.Context(), address)
		require.NoError(t, err)
		x, err := files.ReadAll(t, source)
		require.NoError(t, err)
		require.Equal(t, files.Counting(chunk.Int16, -2, 7, 3, 5), x)
		require.Equal(t, []string{"scale_factor", "add_offset", "_FillValue"}, source.Layout().Encoding.Attributes)
		require.NoError(t, source.Close())
	}
}

func TestRecordsAreCountedIfTheHeaderDoesNotSay(t *testing.T) {
	path, whole := filepath.Join(t.TempDir(), "x.nc"), files.Get(t, sample("cdf1.nc"))
	files.Put(t, path, whole[:4]+"\xff\xff\xff\xff"+whole[8:])
	files.Require(t, path+":time", files.Counting(chunk.Float64, -2, 7))
}

func TestEveryTruncationIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cut.nc")
	for _, name := range []string{"cdf1.nc", "cdf5.nc"} {
		whole := files.Get(t, sample(name))
		for length := range len(whole) {
			files.Put(t, path, whole[:length])
			_, err := files.Open(t, path+":x")
			require.ErrorContains(t, err, "cut.nc", "cut to %d bytes", length)
			require.Regexp(t, "truncated|not a NetCDF file", err.Error())
		}
	}
}

func TestRandomDamageIsSurvived(t *testing.T) {
	reference.RequireSurvivesDamage(t, "cdf1.nc", "cdf5.nc", "features.nc")
}

func FuzzClassic(f *testing.F) { reference.Fuzz(f, "cdf?.nc", ".nc") }

func FuzzNetCDF4(f *testing.F) { reference.Fuzz(f, "[fhx]*.nc", ".nc") }
