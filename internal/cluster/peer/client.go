package peer

import (
	"bufio"
	"bytes"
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
	"time"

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
	return &wire.Failure{Message: fmt.Sprintf("worker %s cannot be reached: %v", worker, err), Unreachable: true}
}

// do sends a request and returns the body of a successful answer.
func (c *Client) do(ctx context.Context, worker, method, path string, body []byte, manifest *store.Manifest) (io.ReadCloser, error) {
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
	// The server waits as long for a stuck client, whose place this request may be waiting for.
	stalled := time.AfterFunc(patience*3/2, func() { cancel(errors.New("it has stopped answering")) })
	defer stalled.Stop()
	body, err := c.do(ctx, worker, http.MethodPost, "/v1/read", wire.Encode(q), nil)
	if err != nil {
		return err
	}
	defer body.Close()
	frames := bufio.NewReader(body)
	for _, p := range parts {
		stalled.Reset(patience * 3 / 2)
		var failure wire.Failure
		if status, err := frames.ReadByte(); err == nil && status != 0 && json.NewDecoder(frames).Decode(&failure) == nil {
			return fmt.Errorf("worker %s: %w", worker, &failure)
		}
		if err := readFrame(frames, p.To, bounce); err != nil {
			return c.unreachable(worker, err)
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
