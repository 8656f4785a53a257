package api

import (
	"io"
	"net/http"
	"sync"
	"time"
)

// exchange is a request and its answer, on a connection that is cut off if the client is too slow. Only the time spent
// waiting for the client counts.
type exchange struct {
	http.ResponseWriter
	request  *http.Request
	control  *http.ResponseController
	patience time.Duration

	mu  sync.Mutex
	cut bool
}

// newExchange takes over a request, and replaces its body.
func newExchange(w http.ResponseWriter, r *http.Request, patience time.Duration) *exchange {
	e := &exchange{ResponseWriter: w, request: r, control: http.NewResponseController(w), patience: patience}
	if r.ContentLength != 0 {
		e.allow(e.control.SetReadDeadline, patience) // net/http itself reads a body that no handler does
		r.Body = &patientBody{ReadCloser: r.Body, exchange: e}
	}
	return e
}

// allow sets one of the connection's deadlines.
func (e *exchange) allow(setDeadline func(time.Time) error, d time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.cut {
		_ = setDeadline(time.Now().Add(d)) // a connection that takes none is gone
	}
}

// cutOff ends a read at once, and a write after a moment in which an error can still be sent.
func (e *exchange) cutOff() {
	const lastWords = time.Second
	e.mu.Lock()
	defer e.mu.Unlock()
	e.cut = true
	_, _ = e.control.SetReadDeadline(time.Now()), e.control.SetWriteDeadline(time.Now().Add(lastWords))
}

func (e *exchange) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		e.allow(e.control.SetWriteDeadline, e.patience)
		var n int
		n, err = e.ResponseWriter.Write(p[written:min(written+stride, len(p))])
		written += n
	}
	return written, err
}

// Unwrap is for http.ResponseController.
func (e *exchange) Unwrap() http.ResponseWriter { return e.ResponseWriter }

type patientBody struct {
	io.ReadCloser
	exchange *exchange
	// arrived and waited are of the present stride.
	arrived int
	waited  time.Duration
	err     error
}

func (b *patientBody) Read(p []byte) (n int, _ error) {
	if b.err != nil { // past the end, a deadline would cancel the request
		return 0, b.err
	}
	began := time.Now()
	b.exchange.allow(b.exchange.control.SetReadDeadline, b.exchange.patience-b.waited)
	n, err := b.ReadCloser.Read(p)
	if b.arrived, b.waited = b.arrived+n, b.waited+time.Since(began); b.arrived >= stride {
		b.arrived, b.waited = 0, 0
	}
	b.err = slowBody(err)
	return n, b.err
}
