package format_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	_ "outcore/internal/format/formats" // for their endings
	"outcore/internal/testkit/files"
)

func parse(t *testing.T, text string) format.Address {
	a, err := format.Parse(text)
	require.NoError(t, err)
	return a
}

func TestParse(t *testing.T) {
	for text, want := range map[string]format.Address{
		"/a:b/x.npz:k:1":  {Path: "/a:b/x.npz", Key: "k:1"},
		"/d.ZARR/a/t/":    {Path: "/d.ZARR/a/t"},
		"s3://b/d.zarr:t": {Path: "s3://b/d.zarr", Key: "t"},
	} {
		require.Equal(t, want, parse(t, text))
	}
	_, err := format.Parse("x.txt")
	require.ErrorContains(t, err, ".npy")
}

func TestUnder(t *testing.T) {
	shared, other := t.TempDir(), t.TempDir()
	require.NoError(t, os.Symlink(other, shared+"/link"))
	for text, want := range map[string]bool{
		shared + "/x.npy": true, shared + "/new.zarr/a/t": true, other + "/x.npy": false, shared + "/link/new.zarr/t": false,
		shared + "/d.zarr:../../x": false, "s3://b/p/a..b.npy": true, "s3://b/p/../x.npy": false, "s3://b/pp/x.npy": false, "s3://b/p/d.zarr:../../x": false,
	} {
		require.Equal(t, want, parse(t, text).Under([]string{shared, "s3://b/p"}), text)
	}
	member := format.Address{Path: shared + "/t.zarr", Zarr: &format.ZarrPlace{Group: shared + "/..", Member: "a/t.zarr"}}
	require.False(t, member.Under([]string{shared}), "the group above would be written too")
}

func TestClashes(t *testing.T) {
	folder := t.TempDir() + "/"
	require.NoError(t, os.Symlink(folder, folder+"link"))
	for pair, want := range map[[2]string]bool{
		{"x.npy", "link/x.npy"}: true, {"x.npy", "y.npy"}: false, {"t.arrow:a", "t.arrow:b"}: false, {"t.arrow:a", "t.arrow:a"}: true,
		{"t.arrow:a", "t.arrow"}: true, {"d.zarr/a", "d.zarr/a/b"}: true, {"d.zarr/a", "d.zarr/ab"}: false, {"x.raw:u1[1]", "x.raw:i1[1]"}: true,
	} {
		require.Equal(t, want, parse(t, folder+pair[0]).Clashes(parse(t, folder+pair[1])), pair)
	}
}

func TestPythonsJSONIsWrittenBackAsItWas(t *testing.T) {
	var document map[string]json.RawMessage
	require.NoError(t, format.DecodeJSON([]byte(`{"a":[NaN,-Infinity,-1e-5,true],"b":"NaN \"Infinity\\","c":18446744073709551615,"d":"NaN"}`), &document))
	text, err := format.EncodeJSON(document)
	require.NoError(t, err)
	require.Equal(t, `{
  "a": [
    NaN,
    -Infinity,
    -1e-5,
    true
  ],
  "b": "NaN \"Infinity\\",
  "c": 18446744073709551615,
  "d": "NaN"
}`, string(text))
}

func TestEncodings(t *testing.T) {
	nan := strided.BytesOf([]float32{float32(math.NaN())})
	for _, test := range []struct {
		stored     chunk.DType
		attributes string
		fill       []byte
		want       *exec.Encoding
	}{
		{chunk.Float32, `{"missing_value": NaN, "units": "K"}`, nan, nil},
		{chunk.Float32, `{"_Unsigned": "true", "scale_factor": "none"}`, nil, nil},
		{chunk.Float32, `{"scale_factor": 0.5}`, nan, &exec.Encoding{Attributes: []string{"scale_factor"}, Stored: chunk.Float32, Decoded: chunk.Float32, Scale: new(0.5)}},
		{chunk.Float32, `{"add_offset": [2]}`, nil, &exec.Encoding{Attributes: []string{"add_offset"}, Stored: chunk.Float32, Decoded: chunk.Float64, Offset: new(2.0)}},
		{chunk.Int8, `{"_Unsigned": "true", "missing_value": [200, 256, 0.5]}`, []byte{255}, &exec.Encoding{
			Attributes: []string{"_FillValue", "missing_value", "_Unsigned"}, Stored: chunk.Uint8, Decoded: chunk.Float32, Missing: [][]byte{{255}, {200}},
		}},
	} {
		d := format.Description{FillValue: test.fill}
		require.NoError(t, format.DecodeJSON([]byte(test.attributes), &d.Attributes))
		require.Equal(t, test.want, d.Encoding(test.stored), test.attributes)
	}
}

func TestAPatternJoinsInNaturalOrder(t *testing.T) {
	folder := t.TempDir()
	for i, number := range []int{2, 10, 100} {
		require.NoError(t, files.Write(t, fmt.Sprintf("%s/part-%d.npy", folder, number), files.Counting(chunk.Int16, int64(6*i), 2, 3)))
	}
	files.Require(t, folder+"/part-*.npy", files.Counting(chunk.Int16, 0, 6, 3))
	require.NoError(t, files.Write(t, folder+"/part-7.npy", files.Counting(chunk.Int16, 0, 2)))
	_, err := files.Read(t, folder+"/part-*.npy")
	require.ErrorContains(t, err, "part-7.npy")
}

func TestAPatternThatIsPackedUnevenlyIsDecodedByFile(t *testing.T) {
	folder, x := t.TempDir(), files.Counting(chunk.Int16, 1, 2)
	for i, description := range []format.Description{{}, {Attributes: map[string]json.RawMessage{"scale_factor": []byte("0.5")}}, {FillValue: []byte{2, 0}}} {
		d, err := files.Draft(t, "job", fmt.Sprintf("%s/%d.zarr", folder, i), x)
		require.NoError(t, err)
		d.Description = description
		files.Fill(t, d, x)
		require.NoError(t, format.Publish(t.Context(), d))
	}
	source, err := files.Open(t, folder+"/*.zarr")
	require.NoError(t, err)
	require.Equal(t, &exec.Encoding{Attributes: []string{"scale_factor", "_FillValue"}}, source.Layout().Encoding)
	source, err = format.Open(t.Context(), format.Address{Path: folder + "/*.zarr", Decode: true})
	require.NoError(t, err)
	decoded, err := files.ReadAll(t, source)
	require.NoError(t, err)
	require.Equal(t, "[1 2 0.5 1 1 NaN]", fmt.Sprint(strided.As[float64](decoded.Data)))
}
