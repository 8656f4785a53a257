package tiff

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/testkit/fakes3"
	"outcore/internal/testkit/files"
)

var sampleStack = files.Counting(chunk.Uint16, 0, 3, 5, 7)

var samples = map[string]files.Tensor{
	"plain.tif":           sampleStack,
	"lzw.tif":             sampleStack,
	"twelve-bits.tif":     sampleStack,
	"part-a.ome.tif":      sampleStack,
	"part-b.ome.tif":      sampleStack,
	"part-?.ome.tif":      sampleStack,
	"deflate-tiles.tif":   files.Counting(chunk.Float32, 0, 2, 17, 18),
	"packbits-planar.tif": files.Counting(chunk.Uint8, 0, 2, 3, 5, 7),
	"zstd-rgb.tif":        files.Counting(chunk.Uint16, 0, 5, 7, 3),
	"volume.tif":          files.Counting(chunk.Uint8, 0, 3, 5, 7),
	"imagej.tif":          files.Counting(chunk.Uint16, 0, 2, 3, 5, 7),
	"stack.ome.tif":       files.Counting(chunk.Int16, 0, 2, 3, 5, 7),
	"stack.ome.tif:pages": files.Counting(chunk.Int16, 0, 6, 5, 7),
	"series.tif":          files.Counting(chunk.Uint8, 0, 3, 4, 6),
	"series.tif:0.1":      files.Counting(chunk.Uint8, 0, 3, 2, 3),
	"series.tif:1":        files.Counting(chunk.Float64, 0, 1, 2),
	"sparse.tif":          {DType: chunk.Int16, Shape: chunk.Shape{1, 17}, Data: []byte(strings.Repeat("\x01\x00", 16) + "\xf7\xff")},
}

func TestWhatTifffileWritesIsRead(t *testing.T) {
	for name, want := range samples {
		files.Require(t, "testdata/"+name, want)
	}
}

// Without a cache every segment is streamed, which is the other way through each filter.
func TestAStridedRegionIsStreamed(t *testing.T) {
	for name, want := range samples {
		source, err := files.Open(t, "testdata/"+name)
		require.NoError(t, err)
		r := chunk.Whole(want.Shape)
		for axis, n := range want.Shape {
			r[axis] = chunk.Span{Start: (n - 1) % 2, Step: 2, Count: (n + 1) / 2}
		}
		dense := func() strided.Array {
			return strided.Dense(make([]byte, r.Shape().Size()*want.DType.Size()), want.DType.Size(), r.Shape())
		}
		got, part := dense(), dense()
		strided.Copy(part, strided.Dense(want.Data, want.DType.Size(), want.Shape).Box(r))
		require.NoError(t, source.Read(t.Context(), r, got, &format.Workspace{Bounce: make([]byte, strided.BounceBytes)}), name)
		require.Equal(t, part.Data, got.Data, name)
	}
}

func TestSamplesAreReadFromS3(t *testing.T) {
	server := fakes3.Start(t)
	server.Use(t)
	names, err := filepath.Glob("testdata/*.tif")
	require.NoError(t, err)
	for _, name := range names {
		server.Put(name, []byte(files.Get(t, name)))
	}
	for name, want := range samples {
		files.Require(t, "s3://bucket/testdata/"+name, want)
	}
}

func TestKeysAndDimensions(t *testing.T) {
	c, err := format.List(t.Context(), format.Address{Path: "testdata/series.tif"})
	require.NoError(t, err)
	defer c.Close()
	require.Equal(t, []string{"0", "0.1", "1"}, c.Keys)
	for name, want := range map[string]string{"imagej.tif": "T,C,Y,X", "stack.ome.tif": "Z,T,Y,X", "plain.tif": ",Y,X", "zstd-rgb*.tif": ",Y,X,S"} {
		source, err := files.Open(t, "testdata/"+name)
		require.NoError(t, err)
		require.Equal(t, want, strings.Join(format.Describe(source).Dimensions, ","))
	}
	_, err = files.Open(t, "testdata/series.tif:2")
	require.ErrorContains(t, err, `no key "2"`)
}

func TestTheOtherFilesOfAStackAreNeededAndMustBeShared(t *testing.T) {
	shared, elsewhere := t.TempDir(), t.TempDir()
	a := format.Address{Path: shared + "/part-a.ome.tif"}
	files.Put(t, a.Path, files.Get(t, "testdata/part-a.ome.tif"))
	_, err := files.Read(t, a.Path)
	require.ErrorContains(t, err, "part-b.ome.tif")
	files.Require(t, a.Path+":pages", files.Counting(chunk.Uint16, 0, 2, 5, 7))

	files.Put(t, elsewhere+"/b", files.Get(t, "testdata/part-b.ome.tif"))
	require.NoError(t, os.Symlink(elsewhere+"/b", shared+"/part-b.ome.tif"))
	files.Require(t, a.Path, sampleStack)
	require.False(t, a.Under([]string{shared}))
	require.True(t, a.Under([]string{shared, elsewhere}))
}

func TestSlicesAreStackedInTheOrderOfTheirNumbers(t *testing.T) {
	folder := t.TempDir()
	for i := range int64(11) {
		require.NoError(t, files.Write(t, fmt.Sprintf("%s/z%d.tif", folder, i), files.Counting(chunk.Uint8, 6*i, 2, 3)))
	}
	files.Require(t, folder+"/z*.tif", files.Counting(chunk.Uint8, 0, 11, 2, 3))
	require.NoError(t, files.Write(t, folder+"/z11.tif", files.Counting(chunk.Uint8, 66, 2, 2, 3)))
	_, err := files.Read(t, folder+"/z*.tif")
	require.ErrorContains(t, err, "does not go after", "that is one colour image")
	require.NoError(t, files.Write(t, folder+"/z11.tif", files.Counting(chunk.Uint8, 66, 2, 4)))
	_, err = files.Read(t, folder+"/z*.tif")
	require.ErrorContains(t, err, "z11.tif is uint8 (1, 2, 4)")
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	path := t.TempDir() + "/x.tiff"
	for d := chunk.Bool; d <= chunk.Complex128; d++ {
		for _, shape := range [][]int64{{}, {5}, {3, 1}, {2, 1, 3, 11}, {2, 5, 3}, {3, 2, 5, 4}} {
			if x := files.Counting(d, 0, shape...); d != chunk.BFloat16 {
				require.NoError(t, files.Write(t, path, x))
				files.Require(t, path, x)
			}
		}
	}
	long := files.Counting(chunk.Int32, 0, mostDirectories+1, 1, 2)
	require.NoError(t, files.Write(t, path, long))
	files.Require(t, path, long)
	require.ErrorContains(t, files.Write(t, path, files.Counting(chunk.BFloat16, 0, 2)), "no bfloat16")
	require.ErrorContains(t, files.Write(t, path, files.Counting(chunk.Int8, 0, 2, 0)), "rows and columns")
	require.ErrorContains(t, files.Write(t, path+":0", sampleStack), "takes no :KEY")
}

// withTag returns a little-endian file with another value for the first tag of a number that has one short.
func withTag(t *testing.T, name string, tag, value uint16) string {
	data := []byte(files.Get(t, "testdata/"+name))
	at := bytes.Index(data, append(binary.LittleEndian.AppendUint16(nil, tag), typeShort, 0, 1, 0, 0, 0))
	require.Positive(t, at)
	binary.LittleEndian.PutUint16(data[at+8:], value)
	return string(data)
}

func TestWhatIsNotSupportedIsNamed(t *testing.T) {
	path, plain := t.TempDir()+"/x.tif", files.Get(t, "testdata/plain.tif")
	first := 8 + 2 + 12*int(plain[8])
	for message, data := range map[string]string{
		"compression, JPEG,":       withTag(t, "zstd-rgb.tif", tagCompression, 7),
		"compression, number 99,":  withTag(t, "zstd-rgb.tif", tagCompression, 99),
		"predictor, number 34892,": withTag(t, "zstd-rgb.tif", tagPredictor, 34892),
		"subsampled YCbCr":         withTag(t, "zstd-rgb.tif", tagPhotometric, photometricYCbCr),
		"samples of 40 bits":       withTag(t, "sparse.tif", tagBits, 40),
		"ScanImage metadata":       strings.Replace(files.Get(t, "testdata/series.tif"), "tifffile.py", "SI.version=", 1),
		"lacks plane 6 of the 9":   strings.Replace(files.Get(t, "testdata/stack.ome.tif"), `SizeZ="2"`, `SizeZ="3"`, 1),
		"runs in a circle":         plain[:first] + "\x08\x00\x00\x00" + plain[first+4:],
		"not a TIFF file":          "II",
	} {
		files.Put(t, path, data)
		_, err := files.Read(t, path)
		require.ErrorContains(t, err, message)
	}
}

func TestACutFileIsRefusedOrLosesNothing(t *testing.T) {
	path := t.TempDir() + "/cut.tif"
	for _, name := range []string{"plain.tif", "lzw.tif", "imagej.tif", "series.tif", "stack.ome.tif"} {
		data := files.Get(t, "testdata/"+name)
		for length := 0; length < len(data); length += 3 {
			files.Put(t, path, data[:length])
			if _, err := files.Open(t, path); err != nil {
				require.ErrorContains(t, err, path)
			} else { // only padding, or a tag that is not read, is gone
				files.Require(t, path, samples[name])
			}
		}
	}
}

func TestADamagedChecksumIsAnError(t *testing.T) {
	path, data := t.TempDir()+"/x.tif", []byte(files.Get(t, "testdata/volume.tif"))
	data[len(data)-1] ^= 1
	files.Put(t, path, string(data))
	_, err := files.Read(t, path)
	require.ErrorContains(t, err, "checksum")
}

// noise returns a segment in LZW that is long enough to fill the table, and the size that it expands to.
func noise(t testing.TB) (segment []byte, size int) {
	opened, err := files.Open(t, "testdata/noise.tif")
	require.NoError(t, err)
	k, err := opened.(source).elements.(chunked).Map.Locate(t.Context(), []int64{0, 0}, nil)
	require.NoError(t, err)
	return []byte(files.Get(t, "testdata/noise.tif"))[k.Offset:][:k.Length], 150 * 200
}

func TestLZWIsDecodedWhole(t *testing.T) {
	segment, size := noise(t)
	require.NoError(t, decodeLZW(make([]byte, size), segment))
	require.Error(t, decodeLZW(make([]byte, size+1), segment))
}

func FuzzLZWAgreesWithTheLibrary(f *testing.F) {
	segment, size := noise(f)
	f.Add(segment, uint16(size))
	f.Add(segment[:200], uint16(301))
	f.Add([]byte{0x80, 0x00, 0x20, 0x50, 0x38, 0x24, 0x16, 0x0d, 0x07, 0x84, 0x42, 0x61, 0x50, 0x10}, uint16(50)) // ever longer runs of zeros
	f.Fuzz(func(t *testing.T, segment []byte, size uint16) {
		got := make([]byte, size)
		if decodeLZW(got, segment) != nil {
			return
		}
		r, _ := newLZWReader(bytes.NewReader(segment))
		want, _ := io.ReadAll(io.LimitReader(r, int64(size)))
		require.Equal(t, want, got[:len(want)])
	})
}

func BenchmarkLZW(b *testing.B) {
	segment, size := noise(b)
	dst := make([]byte, size)
	b.SetBytes(int64(size))
	for b.Loop() {
		_ = decodeLZW(dst, segment)
	}
}
