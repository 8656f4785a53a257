package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
	"outcore/internal/testkit/fakes3"
)

// s3 returns a place with a new bucket on the local S3 server.
func s3(t *testing.T) (place, *minio.Client, string) {
	endpoint := needs(t, "OUTCORE_TEST_S3", "the HOST:PORT of a local S3 server with the key test and the secret testsecret")
	client, err := minio.New(endpoint, &minio.Options{Creds: credentials.NewStaticV4("test", "testsecret", ""), Region: "us-east-1"})
	require.NoError(t, err)
	bucket := "b" + job.NewID()
	require.NoError(t, client.MakeBucket(t.Context(), bucket, minio.MakeBucketOptions{}))
	return newPlace(t).with("AWS_ENDPOINT_URL=http://"+endpoint, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=testsecret", "AWS_REGION=us-east-1"), client, bucket
}

func TestADurableBucketOutlivesEveryWorkerAndNATS(t *testing.T) {
	t.Parallel()
	p, _, bucket := s3(t)
	testDurable(p, "s3://"+bucket+"/cluster")
}

func TestFilesInS3(t *testing.T) {
	t.Parallel()
	p, client, bucket := s3(t)
	put := func(key string, data []byte) {
		_, err := client.PutObject(t.Context(), bucket, key, bytes.NewReader(data), int64(len(data)), minio.PutObjectOptions{})
		require.NoError(t, err)
	}
	for _, i := range []int{2, 10} {
		p.ok("run", fmt.Sprintf("full((1000, 1000), %d)", i), "-o", "part.npy")
		data, err := os.ReadFile(p.path("part.npy"))
		require.NoError(t, err)
		put(fmt.Sprintf("part-%d.npy", i), data)
	}
	array := "s3://" + bucket + "/a.zarr"
	p.ok("run", "pad(x, 1)", "x=s3://"+bucket+"/part-*.npy", "-o", array, "--chunk", "500,500")
	for _, want := range []string{"[10  2]", "[ 2 10]", "[10  2]"} { // each replaces its own source
		p.ok("run", "x[::-1]", "x="+array, "-o", array, "--chunk", "1100,1100", "--memory", "256MiB")
		require.Equal(t, want, p.value("x[1::1999, 1]", "x="+array))
	}
	var keys []string
	for object := range client.ListObjectsIter(t.Context(), bucket, minio.ListObjectsOptions{Prefix: "a.zarr/", Recursive: true}) {
		keys = append(keys, strings.TrimPrefix(object.Key, "a.zarr/"))
	}
	require.Equal(t, []string{"0.0", "1.0", "zarr.json"}, keys)

	p.fails(1, "out of bounds", "run", "take(x, arange(2003), 0)", "x="+array, "-o", array)
	require.Equal(t, "12000000", p.with("AWS_ACCESS_KEY_ID=", "AWS_NO_SIGN_REQUEST=yes").value("x.sum()", "x="+array))
	put("mine.zarr/notes", nil)
	p.fails(2, "not a Zarr array", "run", "1", "-o", "s3://"+bucket+"/mine.zarr")
	p.fails(2, "absent.npy", "info", "s3://"+bucket+"/absent.npy")
}

// fakeS3 returns a place with a server of the test's own.
func fakeS3(t *testing.T) (place, *fakes3.Server) {
	server := fakes3.Start(t)
	return newPlace(t).with(server.Env()...), server
}

func TestZarrInS3TakesFewRequests(t *testing.T) {
	t.Parallel()
	p, server := fakeS3(t)
	server.Put("a.zarr/", nil) // a console's marker is no reason to refuse a destination
	const array = "s3://bucket/a.zarr"
	count := func(requests []string, prefix string) int {
		return len(slices.DeleteFunc(slices.Clone(requests), func(r string) bool { return !strings.HasPrefix(r, prefix) }))
	}
	p.ok("run", "arange(400)", "-o", array, "--chunk", "10")
	server.Requests()
	require.Equal(t, "79800", p.value("x.sum()", "x="+array))
	requests := server.Requests()
	require.Equal(t, 40, count(requests, "GET a.zarr/c/"))
	require.Zero(t, count(requests, "HEAD a.zarr/c/"))

	for range 2 { // once for each encoding of keys
		p.ok("run", "x + 1", "x="+array, "-o", array, "--chunk", "10")
		requests = server.Requests()
		require.Less(t, count(requests, "DELETE")+count(requests, "POST")+count(requests, "LIST"), 20, "%q", requests)
		require.Len(t, server.Keys(), 42)
	}
	require.Equal(t, "80600", p.value("x.sum()", "x="+array))
}

func TestZarrInABucketThatMayNotBeListed(t *testing.T) {
	t.Parallel()
	p, server := fakeS3(t)
	server.Put("a.zarr/.zarray", []byte(`{"zarr_format":2,"shape":[4],"chunks":[2],"dtype":"|u1","order":"C","fill_value":7}`))
	server.Put("a.zarr/0", []byte{1, 2})
	require.Equal(t, "[1 2 7 7]", p.value("x", "x=s3://bucket/a.zarr"))
	server.Misbehave(server.NoListing)
	require.Equal(t, "[1 2]", p.value("x[:2]", "x=s3://bucket/a.zarr"))
	p.fails(1, "s3:ListBucket", "run", "x", "x=s3://bucket/a.zarr")
	p.fails(2, "s3:ListBucket", "info", "s3://bucket/absent.zarr")
}

func TestAFileFromAServerThatIgnoresRange(t *testing.T) {
	t.Parallel()
	p, server := fakeS3(t)
	p.ok("run", "arange(3000000)", "-o", "x.npy")
	data, err := os.ReadFile(p.path("x.npy"))
	require.NoError(t, err)
	server.Put("x.npy", data)
	server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		r.Header.Del("Range")
		next.ServeHTTP(w, r)
	})
	require.Equal(t, "[1000000 1000001]", p.value("x[1000000:1000002]", "x=s3://bucket/x.npy"))
	p.fails(1, "range of bytes", "run", "x[-2:]", "x=s3://bucket/x.npy")
}
