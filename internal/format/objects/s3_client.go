package objects

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
)

// client makes the requests to one bucket, and tries them again.
type client struct {
	endpoint
	bucket  string
	options minio.Options
	current atomic.Pointer[regional]
}

// regional is the library's client, which signs for one region. If that is "", it asks the bucket.
type regional struct {
	*minio.Core
	region string
}

// clients are kept by their settings, so that all of a bucket's files share connections, keys and the region found.
var clients = struct {
	sync.Mutex
	kept map[string]*client
}{kept: map[string]*client{}}

func clientOf(bucket string) (*client, error) {
	settings := slices.DeleteFunc(os.Environ(), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
	key := strings.Join(append(settings, bucket), "\x00")
	clients.Lock()
	defer clients.Unlock()
	if clients.kept[key] == nil {
		c, err := newClient(bucket)
		if err != nil {
			return nil, err
		}
		clients.kept[key] = c
	}
	return clients.kept[key], nil
}

func newClient(bucket string) (*client, error) {
	server, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || server.Host == "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be a URL such as https://host:port")
	}
	keys, err := findCredentials()
	if err != nil {
		return nil, err
	}
	secure := server.Scheme != "http"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	c := &client{bucket: bucket, endpoint: endpoint{server.Host, usualPatience, &watchedTransport{inner: transport}}}
	c.options = minio.Options{Creds: keys, Secure: secure, Transport: c.transport, MaxRetries: 1}
	return c, c.moveTo(cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")))
}

func (c *client) moveTo(region string) error {
	options := c.options
	options.Region = region
	core, err := minio.NewCore(c.host, &options)
	if err == nil {
		c.current.Store(&regional{core, region})
	}
	return err
}

// An attempt makes requests through a client. It reports whether it got further than the one before it.
type attempt func(ctx context.Context, core *minio.Core) (progress bool, err error)

// do repeats an attempt while its failure may pass, and follows the bucket to its region.
func (c *client) do(ctx context.Context, try attempt) error {
	const mostMoves = 2
	moves := 0
	return c.retry(ctx, func(ctx context.Context) (bool, error) {
		for {
			used := c.current.Load()
			progress, err := try(ctx, used.Core)
			if region, wrong := rightRegion(err); !wrong || region == used.region || moves == mostMoves || c.moveTo(region) != nil {
				return progress, err
			}
			moves++
		}
	})
}

func responseOf(err error) minio.ErrorResponse {
	response, _ := errors.AsType[minio.ErrorResponse](err)
	return response
}

// rightRegion reports whether a failure may be that of a request to the wrong region, and the region if it names one.
func rightRegion(err error) (region string, wrong bool) {
	switch response := responseOf(err); response.StatusCode {
	case http.StatusMovedPermanently, http.StatusTemporaryRedirect:
		return response.Region, true
	case http.StatusBadRequest, http.StatusForbidden:
		return response.Region, response.Region != ""
	}
	return "", false
}
