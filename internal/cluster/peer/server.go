// Package peer moves elements between processes over HTTP.
//
// A read is a POST of a batch of strided parts of blocks or spill pieces. The answer has a frame for each part: a zero
// byte, its elements in C order and their CRC-32C; or else a one and a wire.Failure in JSON, which ends the answer. So
// only the elements wanted travel, however they lie in their blocks. A two before a frame says that the worker is busy
// with other readers. After the last frame come the bytes that were read
// from disk to make them, as 8 bytes and their CRC-32C.
package peer

import (
	"context"
	"crypto/subtle"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/base/meter"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/store"
)

const (
	partBytes    = 512 << 10
	requestParts = 2048
	requestBytes = 4 << 20
	// servings is how many reads are served at once, and frames how many parts of those. They have their own memory, so
	// that workers whose tasks all wait for each other still answer, and keep their budget however many ask.
	servings, frames = 12, 4
	// patience is how long either side waits for the other to get on.
	patience       = 10 * time.Second
	manifestHeader = "Outcore-Manifest"
)

// The first byte of a frame, if it is not zero.
const (
	statusFailed  = 1
	statusWaiting = 2
)

// Set is a version of a stored tensor, or the spill of one stage of a job.
type Set struct {
	Version string `json:"version,omitempty"`
	Job     string `json:"job,omitempty"`
	Stage   int    `json:"stage,omitempty"`
}

type part struct {
	Piece int64
	From  strided.Array
}

type request struct {
	Set   Set
	Parts []part
}

// Holder is what a server serves.
type Holder interface {
	// ReadParts returns a function that reads one part of a set.
	ReadParts(ctx context.Context, set Set) (func(p exec.Part, bounce []byte) error, error)
	// Receive stores a block of some size that a client sends.
	Receive(ctx context.Context, m *store.Manifest, n int64, size int64, block io.Reader) error
	// Verify checks a block, and returns a remark if only its durable copy is whole.
	Verify(ctx context.Context, version string, n int64) (remark string, err error)
}

type server struct {
	holder  Holder
	turns   chan struct{}
	buffers chan []byte
}

// Handle adds the routes of a holder's blocks to a mux.
func Handle(mux *http.ServeMux, holder Holder, token string) {
	s := server{holder, make(chan struct{}, servings), make(chan []byte, frames)}
	for range servings {
		s.turns <- struct{}{}
	}
	for range frames {
		s.buffers <- nil
	}
	mux.Handle("POST /v1/read", Guard(token, http.HandlerFunc(s.read)))
	mux.Handle("PUT /v1/blocks/{n}", Guard(token, http.HandlerFunc(s.receive)))
	mux.Handle("GET /v1/verify/{version}/{n}", Guard(token, http.HandlerFunc(s.verify)))
}

// Guard lets through only the requests that bear the token, if there is one.
func Guard(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) != 1 {
			http.Error(w, "the token is missing or wrong", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s server) read(w http.ResponseWriter, r *http.Request) {
	if err := s.serve(w, r); err != nil {
		_, _ = w.Write(append([]byte{statusFailed}, wire.Encode(wire.FailureOf(err))...))
	}
}

// await takes from a pool, and meanwhile tells the client that it has not been forgotten.
func await[T any](w http.ResponseWriter, pool chan T) (taken T, err error) {
	for control := http.NewResponseController(w); err == nil; {
		select {
		case taken = <-pool:
			return taken, nil
		case <-time.After(patience / 4):
			_ = control.SetWriteDeadline(time.Now().Add(patience))
			_, err = w.Write([]byte{statusWaiting})
			err = errors.Join(err, control.Flush())
		}
	}
	return taken, err
}

func (s server) serve(w http.ResponseWriter, r *http.Request) (err error) {
	defer fault.Contain(&err)
	control := http.NewResponseController(w)
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // a connection that takes none is gone
	_ = control.EnableFullDuplex()              // the body is read after the wait
	turn, err := await(w, s.turns)
	if err != nil {
		return err
	}
	defer func() { s.turns <- turn }()
	_ = control.SetReadDeadline(time.Now().Add(patience))
	var q request
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, requestBytes))
	if err != nil {
		return &wire.Failure{Message: err.Error(), Unreachable: true}
	} else if err := json.Unmarshal(body, &q); err != nil {
		return err
	}
	_ = control.SetReadDeadline(time.Time{})
	var cost meter.Meter
	read, err := s.holder.ReadParts(meter.With(r.Context(), &cost), q.Set)
	for i := 0; i < len(q.Parts) && err == nil; i++ {
		err = s.sendPart(w, q.Parts[i], read)
	}
	if err == nil {
		count := binary.LittleEndian.AppendUint64(nil, uint64(cost.Take()))
		_, err = w.Write(binary.LittleEndian.AppendUint32(count, paged.Checksum(0, count)))
	}
	return err
}

func (s server) sendPart(w http.ResponseWriter, p part, read func(exec.Part, []byte) error) error {
	from := p.From
	if from.Size < 1 || from.Size > 16 || from.Shape().Check(chunk.Complex128) != nil || from.Len()*from.Size > partBytes {
		return errors.New("malformed request: a part is not valid")
	}
	buffer, err := await(w, s.buffers)
	if err != nil {
		return err
	} else if buffer == nil {
		buffer = make([]byte, partBytes+16+strided.BounceBytes)
	}
	defer func() { s.buffers <- buffer }()
	frame := buffer[7 : 8+from.Len()*from.Size] // the elements are aligned
	err = read(exec.Part{Piece: p.Piece, From: from, To: strided.Dense(frame[1:], from.Size, from.Shape())}, buffer[partBytes+16:])
	if _ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(patience)); err == nil {
		_, err = w.Write(binary.LittleEndian.AppendUint32(frame, paged.Checksum(0, frame[1:])))
	}
	return err
}

func (s server) receive(w http.ResponseWriter, r *http.Request) {
	var m store.Manifest
	n, err := strconv.ParseInt(r.PathValue("n"), 10, 64)
	if err = errors.Join(err, json.Unmarshal([]byte(r.Header.Get(manifestHeader)), &m)); err == nil {
		err = m.Check()
	}
	if err != nil || n < 0 || n >= m.Blocks().Len() || r.ContentLength <= 0 {
		http.Error(w, "malformed request", http.StatusBadRequest)
		return
	}
	body := patientReader{r.Body, func() { _ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(patience)) }}
	if err := s.holder.Receive(r.Context(), &m, n, r.ContentLength, body); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (s server) verify(w http.ResponseWriter, r *http.Request) {
	var remark string
	n, err := strconv.ParseInt(r.PathValue("n"), 10, 64)
	if err == nil {
		remark, err = s.holder.Verify(r.Context(), r.PathValue("version"), n)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(w, remark)
}

// patientReader renews a deadline before each read.
type patientReader struct {
	io.Reader
	renew func()
}

func (r patientReader) Read(p []byte) (int, error) {
	r.renew()
	return r.Reader.Read(p)
}
