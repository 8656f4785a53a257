package objects

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/minio/minio-go/v7"
)

// patience is how long S3 is waited for.
type patience struct {
	// A request is dropped after silence without a byte. That doubles each time, up to mostSilence.
	silence, mostSilence time.Duration
	// The pause before the next attempt is random, below a limit that doubles from pause to mostPause.
	pause, mostPause time.Duration
	// Attempts end after total without progress, or after unreached if the server has never answered.
	total, unreached time.Duration
}

var usualPatience = patience{
	silence: 10 * time.Second, mostSilence: time.Minute, pause: 100 * time.Millisecond, mostPause: 5 * time.Second,
	total: 2 * time.Minute, unreached: 3 * time.Second,
}

// client makes the requests to one bucket, and tries them again.
type client struct {
	bucket    string
	host      string
	options   minio.Options
	patience  patience
	transport *watchedTransport
	current   atomic.Pointer[regional]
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
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Host == "" {
		return nil, errors.New("AWS_ENDPOINT_URL must be a URL such as https://host:port")
	}
	keys, err := findCredentials()
	if err != nil {
		return nil, err
	}
	secure := endpoint.Scheme != "http"
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	c := &client{bucket: bucket, host: endpoint.Host, patience: usualPatience, transport: &watchedTransport{inner: transport}}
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
	since, pause, silence, moves := time.Now(), c.patience.pause, c.patience.silence, 0
	for {
		used := c.current.Load()
		progress, err := try(withSilence(ctx, silence), used.Core)
		if ctx.Err() != nil { // the library ends a listing early, and without an error
			return ctx.Err()
		} else if err == nil {
			return nil
		}
		if region, wrong := rightRegion(err); wrong && region != used.region && moves < mostMoves {
			if moves++; c.moveTo(region) == nil {
				continue
			}
		}
		if !mayPass(err) {
			return err
		}
		if progress {
			since, pause = time.Now(), c.patience.pause
		}
		limit := c.patience.total
		if errors.Is(err, errSilent) {
			silence = min(2*silence, c.patience.mostSilence)
		} else if !c.transport.answered.Load() {
			limit = c.patience.unreached
		}
		if waited := time.Since(since); waited > limit {
			return fmt.Errorf("gave up on %s after %v: %w", c.host, waited.Round(time.Second), err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(pause)):
		}
		pause = min(2*pause, c.patience.mostPause)
	}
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

// mayPass reports whether a failure is one that Amazon's documentation says to retry, or is the network's.
func mayPass(err error) bool {
	if response := responseOf(err); response.Code != "" {
		return slices.Contains([]int{408, 429, 500, 502, 503, 504}, response.StatusCode) ||
			slices.Contains([]string{"SlowDown", "RequestTimeout", "OperationAborted", "InternalError", "IncompleteBody", "BadDigest"}, response.Code)
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, errRange) {
		return false
	}
	return errors.As(err, new(*url.Error)) || errors.Is(err, errBroken) || errors.Is(err, errSilent)
}
