package objects

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"time"
)

// patience is how long a server is waited for.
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

// endpoint is a server, and the connections to it.
type endpoint struct {
	host      string
	patience  patience
	transport *watchedTransport
}

// retry repeats an attempt while its failure may pass. An attempt reports whether it got further than the one before it.
func (e *endpoint) retry(ctx context.Context, try func(ctx context.Context) (progress bool, err error)) error {
	since, pause, silence := time.Now(), e.patience.pause, e.patience.silence
	for {
		progress, err := try(withSilence(ctx, silence))
		if ctx.Err() != nil { // S3's library ends a listing early, and without an error
			return ctx.Err()
		} else if err == nil || !mayPass(err) {
			return err
		}
		if progress {
			since, pause = time.Now(), e.patience.pause
		}
		limit := e.patience.total
		if errors.Is(err, errSilent) {
			silence = min(2*silence, e.patience.mostSilence)
		} else if !e.transport.answered.Load() {
			limit = e.patience.unreached
		}
		if waited := time.Since(since); waited > limit {
			return fmt.Errorf("gave up on %s after %v: %w", e.host, waited.Round(time.Second), err)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(rand.N(pause)):
		}
		pause = min(2*pause, e.patience.mostPause)
	}
}

// statusOf returns the HTTP status with which a request was refused, or 0.
func statusOf(err error) int {
	if status, ok := errors.AsType[statusError](err); ok {
		return int(status)
	}
	return responseOf(err).StatusCode
}

// mayPass reports whether a failure is one that Amazon's documentation says to retry, or is the network's.
func mayPass(err error) bool {
	if status, code := statusOf(err), responseOf(err).Code; status != 0 || code != "" { // a key in a batch has only a code
		return slices.Contains([]int{408, 429, 500, 502, 503, 504}, status) ||
			slices.Contains([]string{"SlowDown", "RequestTimeout", "OperationAborted", "InternalError", "IncompleteBody", "BadDigest"}, code)
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, errRange) {
		return false
	}
	return errors.As(err, new(*url.Error)) || errors.Is(err, errBroken) || errors.Is(err, errSilent)
}
