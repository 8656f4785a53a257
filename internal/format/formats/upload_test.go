package formats_test

import (
	"errors"
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/format"
	"outcore/internal/testkit/fakes3"
	"outcore/internal/testkit/files"
)

func TestSingleFilesAreUploaded(t *testing.T) {
	server := fakes3.Start(t)
	server.Use(t)
	x, y := files.Counting(chunk.Int16, 0, 2, 3), files.Counting(chunk.Float32, 5, 2)
	for _, ending := range []string{".npy", ".tif", ".npz", ".parquet", ".safetensors", ".arrow"} {
		place := "s3://bucket/a/x" + ending
		require.NoError(t, files.Write(t, place, x))
		files.Require(t, place, x)
		if ending != ".npy" && ending != ".tif" {
			require.NoError(t, errors.Join(files.Write(t, place+":x", x), files.Write(t, place+":y", y)))
			files.Require(t, place+":x", x)
			files.Require(t, place+":y", y)
		}
	}
	require.Len(t, server.Keys(), 6)
	require.Zero(t, server.Uploads())
}

func TestALargeFileGoesInPartsThatAreTriedAgain(t *testing.T) {
	server := fakes3.Start(t)
	server.Use(t)
	var puts atomic.Int64
	server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && puts.Add(1) == 1 {
			fakes3.Fail(w, http.StatusServiceUnavailable, "SlowDown")
		} else {
			next.ServeHTTP(w, r)
		}
	})
	x := files.Tensor{DType: chunk.Uint8, Shape: chunk.Shape{17 << 20}, Data: make([]byte, 17<<20)}
	x.Data[0], x.Data[len(x.Data)-1] = 1, 2
	require.NoError(t, files.Write(t, "s3://bucket/x.raw", x))
	got, _ := server.Get("x.raw")
	require.True(t, string(x.Data) == string(got), "the object differs")
	require.EqualValues(t, 3, puts.Load())
}

func TestADeniedUploadLeavesTheOldObject(t *testing.T) {
	server := fakes3.Start(t)
	server.Use(t)
	server.Put("x.npy", []byte("old"))
	deny := func(method string) {
		server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == method {
				fakes3.Fail(w, http.StatusForbidden, "AccessDenied")
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}
	x := files.Counting(chunk.Int16, 0, 2)
	deny(http.MethodPost)
	_, err := files.Draft(t, "job", "s3://bucket/x.npy", x)
	require.ErrorContains(t, err, "allow s3:PutObject", "it is found out before the job")

	deny(http.MethodPut)
	d, err := files.Draft(t, "job", "s3://bucket/x.npy", x)
	require.NoError(t, err)
	files.Fill(t, d, x)
	require.True(t, fault.IsRefusal(format.Publish(t.Context(), d)))
	got, _ := server.Get("x.npy")
	require.Equal(t, "old", string(got))
	require.Zero(t, server.Uploads())
	require.NoError(t, d.Discard(t.Context()))
	left, err := os.ReadDir(d.Staging)
	require.NoError(t, err)
	require.Empty(t, left)
}
