package formats_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/format"
	"outcore/internal/format/objects"
	"outcore/internal/testkit/files"
)

// serveSigned serves a folder to those who have its signature, and counts the requests.
func serveSigned(t *testing.T, folder string) (string, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.URL.RawQuery != "sig=a.npy" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		http.FileServer(http.Dir(folder)).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func TestEveryFormatIsReadFromAURL(t *testing.T) {
	folder, x := t.TempDir(), files.Counting(chunk.Int16, 0, 4, 4)
	address, _ := serveSigned(t, folder)
	for _, name := range []string{"x.npy", "x.npz", "x.safetensors", "x.arrow", "x.parquet", "x.zarr", "group.zarr/x", "a b.bin"} {
		require.NoError(t, files.Write(t, filepath.Join(folder, name), x))
	}
	h5, err := os.ReadFile("../hdf5/testdata/refused.h5")
	require.NoError(t, err)
	files.Put(t, folder+"/x.h5", string(h5))
	require.NoError(t, files.Write(t, folder+"/shard #1.safetensors:w", x))
	files.Put(t, folder+"/m.safetensors.index.json", `{"weight_map": {"w": "shard #1.safetensors"}}`)
	for name, key := range map[string]string{
		"x.npy": "", "x.npz": "", "x.safetensors": "", "x.arrow": "", "x.parquet": "", "x.zarr": "", "x.zarr/": "", "group.zarr": ":x",
		"group.zarr/x": "", "a%20b.bin": ":int16[4,4]", "x.h5": ":fine", "m.safetensors.index.json": ":w",
	} {
		files.Require(t, address+"/"+name+"?sig=a.npy"+key, x)
	}

	for place, reason := range map[string]string{
		"/x.npy": "401 Unauthorized", "/y.npy?sig=a.npy": "404 Not Found", "/y.parquet?sig=a.npy": "404 Not Found", "/x-*.npy": "cannot be a pattern",
	} {
		_, err := files.Open(t, address+place)
		require.ErrorContains(t, err, reason)
	}
	for _, name := range []string{"/y.npy", "/y.zarr"} {
		require.ErrorIs(t, files.Write(t, address+name, x), objects.ErrReadOnly)
	}
}

func TestTheMetadataOfARemoteFileTakesFewRequests(t *testing.T) {
	address, requests := serveSigned(t, "../hdf5/testdata/samples")
	files.Require(t, address+"/layouts-earliest.h5?sig=a.npy:b-tree", files.Counting(chunk.Int16, 0, 12, 12))
	requests.Store(0)
	_, err := files.Open(t, address+"/groups-earliest.h5?sig=a.npy:deep/x")
	require.NoError(t, err)
	require.EqualValues(t, 2, requests.Load())
}

// These URLs are only parsed.
func TestAURLIsCutAtItsKey(t *testing.T) {
	for text, want := range map[string]format.Address{
		"https://host.nc:8443/a.h5:g/x": {Path: "https://host.nc:8443/a.h5", Key: "g/x"},
		"http://[::1]:80/a.zarr/:t":     {Path: "http://[::1]:80/a.zarr", Key: "t"},
		"https://host.test/a.nc?k=v/:t": {Path: "https://host.test/a.nc?k=v/", Key: "t"},
	} {
		got, err := format.Parse(text)
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.True(t, got.Remote())
	}
	_, err := format.Parse("https://me:secret@host.test/a.nc")
	require.ErrorContains(t, err, "password")
}
