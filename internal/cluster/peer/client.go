package peer

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"outcore/internal/base/fault"
	"outcore/internal/base/meter"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/store"
)

// Client talks to workers by their IDs. It is safe for concurrent use.
type Client struct {
	bus   *wire.Bus
	token string
	http  http.Client
	urls  sync.Map // by worker, until a request fails
	// silent has, for each worker that has let a request time out and not answered since, whether it is being probed.
	// Requests to it fail at once, so that no task waits for it again.
	silent sync.Map
}

// NewClient returns a client for the workers on a bus.
func NewClient(bus *wire.Bus, access wire.Access) (*Client, error) {
	config, err := access.ClientTLS()
	return &Client{bus: bus, token: access.Token, http: http.Client{Transport: &http.Transport{
		TLSClientConfig: config, DialContext: (&net.Dialer{Timeout: patience}).DialContext, TLSHandshakeTimeout: patience,
		MaxIdleConnsPerHost: 8, IdleConnTimeout: time.Minute, DisableCompression: true,
	}}}, err
}

func (c *Client) unreachable(worker string, err error) error {
	c.urls.Delete(worker)
	if timeout, is := errors.AsType[*net.OpError](err); errors.Is(err, errStalled) || is && timeout.Timeout() {
		c.silent.LoadOrStore(worker, new(atomic.Bool))
	}
	return &wire.Failure{Message: fmt.Sprintf("worker %s cannot be reached: %v", worker, err), Unreachable: true, Peer: worker}
}

var errStalled = errors.New("it has stopped answering")

// probe forgets that a worker was silent, unless it still is.
func (c *Client) probe(worker string, probing *atomic.Bool) {
	defer probing.Store(false)
	ctx, cancel := context.WithTimeout(context.Background(), 3*wire.Heartbeat)
	defer cancel()
	c.http.CloseIdleConnections() // those to it may be dead
	if body, err := c.send(ctx, worker, http.MethodGet, "/healthz", nil, nil); err == nil {
		_ = body.Close()
	}
	if ctx.Err() == nil {
		c.silent.Delete(worker)
	}
}

// do sends a request and returns the body of a successful answer.
func (c *Client) do(ctx context.Context, worker, method, path string, body []byte, manifest *store.Manifest) (io.ReadCloser, error) {
	if probing, silent := c.silent.Load(worker); silent {
		if probing := probing.(*atomic.Bool); probing.CompareAndSwap(false, true) {
			go c.probe(worker, probing)
		}
		return nil, c.unreachable(worker, errors.New("it has not answered lately"))
	}
	return c.send(ctx, worker, method, path, body, manifest)
}

func (c *Client) send(ctx context.Context, worker, method, path string, body []byte, manifest *store.Manifest) (io.ReadCloser, error) {
	base, known := c.urls.Load(worker)
	if !known {
		w, _, err := c.bus.Workers.Get(ctx, worker)
		if errors.Is(err, kv.ErrMissing) || w.Gone {
			err = errors.New("it is not running")
		}
		if err != nil {
			return nil, c.unreachable(worker, err)
		}
		base = w.URL
		c.urls.Store(worker, base)
	}
	r, err := http.NewRequestWithContext(ctx, method, base.(string)+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header.Set("Authorization", "Bearer "+c.token)
	if manifest != nil {
		r.Header.Set(manifestHeader, string(wire.Encode(manifest)))
	}
	response, err := c.http.Do(r)
	if err != nil {
		return nil, c.unreachable(worker, err)
	} else if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		return nil, fmt.Errorf("worker %s: %s", worker, text(response.Body))
	}
	return response.Body, nil
}

func text(body io.Reader) string {
	data, _ := io.ReadAll(io.LimitReader(body, 4096))
	return strings.TrimSpace(string(data))
}

// mostHolders is how many workers one task reads from at once.
const mostHolders = 4

var bounces = sync.Pool{New: func() any { return new([strided.BounceBytes]byte) }}

// FromEach calls read with each worker's parts, for several at once, so that their delays overlap. The order is random,
// so that readers do not all ask the same worker first.
func FromEach(parts map[string][]exec.Part, bounce []byte, read func(worker string, parts []exec.Part, bounce []byte) error) error {
	var all errgroup.Group
	all.SetLimit(mostHolders)
	for worker, its := range parts {
		if len(parts) == 1 {
			return read(worker, its, bounce)
		}
		all.Go(func() (err error) {
			defer fault.Contain(&err)
			own := bounces.Get().(*[strided.BounceBytes]byte)
			defer bounces.Put(own)
			return read(worker, its, own[:])
		})
	}
	return all.Wait()
}

// Read reads parts of a set from a worker.
func (c *Client) Read(ctx context.Context, worker string, set Set, parts []exec.Part, bounce []byte) error {
	var small []exec.Part
	for _, p := range parts {
		shape := p.From.Shape()
		for box := range strided.Cells(shape, strided.Fit(shape, nil, partBytes/p.From.Size)) {
			small = append(small, exec.Part{Piece: p.Piece, From: p.From.Box(box), To: p.To.Box(box)})
		}
	}
	for batch := range slices.Chunk(small, requestParts) {
		if err := c.readBatch(ctx, worker, set, batch, bounce); err != nil {
			return err
		}
	}
	return nil
}

func (c *Client) readBatch(ctx context.Context, worker string, set Set, parts []exec.Part, bounce []byte) error {
	q := request{Set: set}
	for _, p := range parts {
		q.Parts = append(q.Parts, part{p.Piece, p.From})
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer stalled.Stop()
	body, err := c.do(ctx, worker, http.MethodPost, "/v1/read", wire.Encode(q), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	frames := bufio.NewReader(patientReader{body, func() { stalled.Reset(patience) }})
	for _, p := range parts {
		status, err := frames.ReadByte()
		for err == nil && status == statusWaiting {
			status, err = frames.ReadByte()
		}
		var failure wire.Failure
		if err == nil && status == statusFailed && json.NewDecoder(frames).Decode(&failure) == nil {
			return fmt.Errorf("worker %s: %w", worker, &failure)
		}
		if err := readFrame(frames, p.To, bounce); err != nil {
			return c.unreachable(worker, cmp.Or(context.Cause(ctx), err))
		}
	}
	var cost [1]int64 // what the worker read from its disk
	if readFrame(frames, strided.Dense(strided.BytesOf(cost[:]), 8, nil), bounce) == nil {
		meter.Of(ctx).Add(cost[0])
	}
	_, _ = frames.ReadByte() // reaching the end lets the connection be used again
	return nil
}

func readFrame(frames io.Reader, dst strided.Array, bounce []byte) error {
	elements, dense := dst.Bytes()
	if !dense {
		elements = bounce[:dst.Len()*dst.Size]
	}
	var sum [4]byte
	for _, p := range [][]byte{elements, sum[:]} {
		if _, err := io.ReadFull(frames, p); err != nil {
			return err
		}
	}
	if paged.Checksum(0, elements) != binary.LittleEndian.Uint32(sum[:]) {
		return fmt.Errorf("%w: a transfer has the wrong checksum", paged.ErrDamaged)
	}
	if !dense {
		strided.Copy(dst, strided.Dense(elements, dst.Size, dst.Shape()))
	}
	return nil
}

// slowRequest bounds a request that may wait for a task to end, or for durable storage.
const slowRequest = 5 * time.Minute

// Send gives a worker an encoded block of a version that is being uploaded.
func (c *Client) Send(ctx context.Context, worker string, m *store.Manifest, n int64, block []byte) error {
	ctx, cancel := context.WithTimeout(ctx, slowRequest)
	defer cancel()
	brief := *m
	brief.Holders = nil // it travels in a header
	body, err := c.do(ctx, worker, http.MethodPut, fmt.Sprint("/v1/blocks/", n), block, &brief)
	if err != nil {
		return err
	}
	return body.Close()
}

// Verify has a worker check a block.
func (c *Client) Verify(ctx context.Context, worker, version string, n int64) (remark string, err error) {
	ctx, cancel := context.WithTimeout(ctx, slowRequest)
	defer cancel()
	body, err := c.do(ctx, worker, http.MethodGet, fmt.Sprintf("/v1/verify/%s/%d", version, n), nil, nil)
	if err != nil {
		return "", err
	}
	defer body.Close()
	return text(body), nil
}
