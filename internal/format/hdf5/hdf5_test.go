package hdf5

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/format"
	"outcore/internal/testkit/files"
	"outcore/internal/testkit/reference"
)

func sample(name string) string { return filepath.Join(reference.Folder, name) }

func TestSamplesReadAsH5pyReadsThem(t *testing.T) {
	reference.RequireAll(t, reference.Folder, reference.Samples(t))
}

func TestLargeFilesReadAsH5pyReadsThem(t *testing.T) {
	folder := t.TempDir()
	reference.RequireAll(t, folder, reference.Large(t, folder))
	for _, name := range []string{"earliest.h5", "latest.h5"} {
		keys := reference.List(t, folder+"/"+name).Keys
		require.Greater(t, len(keys), 6000)
		files.Require(t, folder+"/"+name+":"+keys[len(keys)/2], files.Counting(chunk.Int16, 0, 2))
	}
}

func TestSamplesHaveEverySuperblock(t *testing.T) {
	for version, name := range []string{"groups-earliest.h5", "short.h5", "filters.h5", "groups-latest.h5"} {
		require.EqualValues(t, version, files.Get(t, sample(name))[len(magic)], name)
	}
}

func TestKeysAreFoundThroughLinks(t *testing.T) {
	for _, name := range []string{"groups-earliest.h5", "groups-latest.h5"} {
		keys := []string{"/deep/many/first", "soft/first", "deep/relative", "deep/up/deep/./many/first"}
		for i := range 280 {
			keys = append(keys, fmt.Sprint("deep/many/member-", i))
		}
		for _, key := range keys {
			files.Require(t, sample(name)+":"+key, files.Counting(chunk.Int16, 0, 2))
		}
		for _, key := range []string{"dangling", "deep/many/member-280", "deep/many/a", "deep/x/y", "tme"} {
			_, err := files.Open(t, sample(name)+":"+key)
			require.ErrorContains(t, err, "it has no key")
		}
		listed := reference.List(t, sample(name)).Keys
		require.Equal(t, []string{"time", "deep/relative", "deep/x", "deep/many/first", "deep/many/member-0"}, listed[:5])
		require.Len(t, listed, 284)

		_, err := files.Open(t, sample(name)+":soft")
		var choice *format.Choice
		require.ErrorAs(t, err, &choice)
		require.Len(t, choice.Entries, 281)
	}
}

func TestKeysAreInTheOrderOfCreationIfThatIsTracked(t *testing.T) {
	require.Equal(t, []string{"all", "fletcher32", "lzf", "skipped", "zstd", "bzip2", "blosc"}, reference.List(t, sample("filters.h5")).Keys)
}

func TestUnsupportedFeaturesAreRefusedByName(t *testing.T) {
	for key, reason := range map[string]string{
		"scaleoffset": `the filter "scaleoffset" (number 6) is not supported`, "external": "in external files", "virtual": "virtual datasets",
		"long": "floats of 80 bits", "away": `open "other.h5:/x"`, "circle": "in a circle",
	} {
		_, err := files.Open(t, "testdata/refused.h5:"+key)
		require.ErrorContains(t, err, reason)
		require.Contains(t, reference.List(t, "testdata/refused.h5").Keys, key)
	}
	files.Require(t, "testdata/refused.h5:fine", files.Counting(chunk.Int16, 0, 4, 4))

	path := filepath.Join(t.TempDir(), "x.h5")
	for contents, reason := range map[string]string{"": "not an HDF5 file", "CDF\x01 and so on": "not an HDF5 file", "\x0e\x03\x13\x01 and so on": "HDF4"} {
		files.Put(t, path, contents)
		_, err := files.Open(t, path)
		require.ErrorContains(t, err, reason)
	}
}

func TestACutFileIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cut.h5")
	for _, name := range []string{"types-earliest.h5", "filters.h5"} {
		whole := files.Get(t, sample(name))
		for length := len(whole) - 1; length > 0; length = length * 9 / 10 {
			files.Put(t, path, whole[:length])
			_, err := files.Open(t, path+":all")
			require.ErrorContains(t, err, "cut.h5")
			require.Regexp(t, "truncated|not an HDF5 file", err.Error())
		}
	}
}

// Wherever a byte of a file with checksums changes, its dataset with a checksum reads as before or not at all.
func TestChecksumsCatchDamage(t *testing.T) {
	path, whole := filepath.Join(t.TempDir(), "x.h5"), files.Get(t, sample("filters.h5"))
	want, err := files.Read(t, sample("filters.h5:fletcher32"))
	require.NoError(t, err)
	start, caught := bytes.Index([]byte(whole), want.Data[:19]), 0
	for _, at := range []int{20, 60, start, start + 208, start + 210} {
		data := []byte(whole)
		data[at] ^= 0x10
		files.Put(t, path, string(data))
		if _, err := files.Read(t, path+":fletcher32"); err != nil {
			require.ErrorContains(t, err, "checksum")
			caught++
		}
	}
	require.Equal(t, 5, caught)
}

func TestRandomDamageIsSurvived(t *testing.T) {
	reference.RequireSurvivesDamage(t, "types-earliest.h5", "layouts-earliest.h5", "groups-earliest.h5", "short.h5", "filters.h5")
}

func TestLookup3(t *testing.T) {
	require.Equal(t, uint32(0xdeadbeef), lookup3(nil))
	require.Equal(t, uint32(0x17770551), lookup3([]byte("Four score and seven years ago")))
}

func TestFletcherSumDoesNotDependOnThePieces(t *testing.T) {
	data := bytes.Repeat([]byte{0xff, 0xfe, 0xfd}, 1<<20+1)
	var whole, pieces fletcherSum
	whole.add(data)
	for n := 1; len(data) > 0; n += 3 {
		n = min(n, len(data))
		pieces.add(data[:n])
		data = data[n:]
	}
	require.Equal(t, whole.words%fletcherModulus, pieces.words%fletcherModulus)
	require.Equal(t, whole.sums%fletcherModulus, pieces.sums%fletcherModulus)
}

// FuzzFile passes over the checksums of metadata, behind which it would otherwise never get.
func FuzzFile(f *testing.F) {
	checksumOf := checksumMatches
	checksumMatches = func([]byte, uint32) bool { return true }
	f.Cleanup(func() { checksumMatches = checksumOf })
	reference.Fuzz(f, "*.h5", ".h5")
}

// FuzzLZF checks that a stream and a whole chunk decode alike.
func FuzzLZF(f *testing.F) {
	f.Add([]byte{2, 'a', 'b', 'c', 0xe0, 200, 2, 0x20, 0})
	f.Fuzz(func(t *testing.T, src []byte) {
		stream, err := newLZFReader(bytes.NewReader(src))
		require.NoError(t, err)
		var streamed bytes.Buffer
		_, err = streamed.ReadFrom(stream)
		whole := make([]byte, streamed.Len())
		require.Equal(t, err == nil, lzf.Whole(whole, src) == nil)
		require.True(t, bytes.Equal(streamed.Bytes(), whole))
	})
}
