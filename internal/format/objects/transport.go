package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

var (
	errSilent = errors.New("the server has stopped answering")
	errBroken = errors.New("the answer broke off")
	errRange  = errors.New("the server does not honour requests for a range of bytes")
)

type silenceKey struct{}

// withSilence sets how long a request may go without a byte sent or received.
func withSilence(ctx context.Context, silence time.Duration) context.Context {
	return context.WithValue(ctx, silenceKey{}, silence)
}

// watchedTransport ends a request that has fallen silent. One that is only slow may take as long as it needs.
type watchedTransport struct {
	inner    http.RoundTripper
	answered atomic.Bool // ever
}

// watchdog cancels a request unless it is fed in time.
type watchdog struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	silence time.Duration
}

func (w watchdog) feed() { w.timer.Reset(w.silence) }

func (w watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}

func (w watchdog) explain(err error) error {
	if errors.Is(context.Cause(w.ctx), errSilent) {
		return errSilent
	}
	return err
}

func (t *watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	w := watchdog{silence: usualPatience.mostSilence}
	if silence, ok := request.Context().Value(silenceKey{}).(time.Duration); ok {
		w.silence = silence
	}
	w.ctx, w.cancel = context.WithCancelCause(request.Context())
	cancel := w.cancel
	w.timer = time.AfterFunc(w.silence, func() { cancel(errSilent) })
	if request = request.WithContext(w.ctx); request.Body != nil {
		request.Body = sentBody{request.Body, w}
	}
	response, err := t.inner.RoundTrip(request)
	if err != nil {
		defer w.stop()
		return nil, w.explain(err)
	}
	t.answered.Store(true)
	response.Body = receivedBody{response.Body, w}
	if response.StatusCode == http.StatusPartialContent && response.Header.Get("Content-Range") == "" {
		return nil, errors.Join(fmt.Errorf("%w: it sent a part without saying which", errRange), response.Body.Close())
	}
	return response, nil
}

type sentBody struct {
	io.ReadCloser
	watchdog
}

func (b sentBody) Read(p []byte) (int, error) {
	b.feed()
	return b.ReadCloser.Read(p)
}

type receivedBody struct {
	io.ReadCloser
	watchdog
}

func (b receivedBody) Read(p []byte) (int, error) {
	b.feed()
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("%w: %w", errBroken, b.explain(err))
	}
	return n, err
}

func (b receivedBody) Close() error {
	defer b.stop()
	return b.ReadCloser.Close()
}
