// Package client calls outcore's HTTP API, which "submit serve" and every worker serve. It needs only the standard
// library. Every method's error is an *Error if the server gave it.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// Client calls one server. It is safe for concurrent use.
type Client struct {
	// HTTP, if not nil, makes the requests. Its Timeout would cut off waits and large tensors; use contexts instead.
	HTTP *http.Client

	url, token string
}

// New returns a client of the server at a URL such as "http://127.0.0.1:7420".
func New(url, token string) *Client {
	return &Client{url: strings.TrimRight(url, "/") + "/api/v1", token: strings.TrimSpace(token)}
}

// Error is why the server refused a request, or why a job failed.
type Error struct {
	// Message is the whole message, and Cause that without the place.
	Message string `json:"error"`
	Cause   string `json:"cause"`
	// Status is an HTTP status, and Code the same in a word, such as "refused" or "not_found".
	Status int    `json:"status"`
	Code   string `json:"code"`
	// Place is nil unless the fault is in a program.
	Place *Place `json:"place"`
}

func (e *Error) Error() string { return e.Message }

// Place is a position in a program. Line and Column count from 1, and Offset counts bytes from 0.
type Place struct {
	Line   int `json:"line"`
	Column int `json:"column"`
	Offset int `json:"offset"`
}

// send makes a request, and returns its answer if that is a success.
func (c *Client) send(ctx context.Context, method, path string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, body)
	if err != nil {
		return nil, err
	}
	if header != nil {
		request.Header = header.Clone()
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := cmp.Or(c.HTTP, http.DefaultClient).Do(request)
	if err != nil || response.StatusCode == http.StatusOK {
		return response, err
	}
	defer response.Body.Close()
	failure := &Error{Status: response.StatusCode}
	if json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(failure) != nil || failure.Message == "" { // it is not from outcore
		failure.Message = fmt.Sprintf("%s %s answered %s", method, request.URL.Redacted(), response.Status)
	}
	return nil, failure
}

// ask is send with a body in JSON, unless that is nil. It tries again for some seconds while the server is at a limit.
func (c *Client) ask(ctx context.Context, method, path string, header http.Header, body any) (*http.Response, error) {
	var text []byte
	if body != nil {
		var err error
		if text, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	for pause := 50 * time.Millisecond; ; pause *= 2 {
		response, err := c.send(ctx, method, path, header, bytes.NewReader(text))
		if failure, ok := errors.AsType[*Error](err); !ok || failure.Status != http.StatusServiceUnavailable || pause > 10*time.Second {
			return response, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

// decode reads an answer in JSON.
func decode[T any](response *http.Response, err error) (answer T, _ error) {
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}

// call asks for an answer in JSON.
func call[T any](ctx context.Context, c *Client, method, path string, body any) (T, error) {
	return decode[T](c.ask(ctx, method, path, nil, body)) //nolint:bodyclose // decode closes it
}

// Worker is a running worker. The embedded service has one.
type Worker struct {
	ID     string `json:"id"`
	Host   string `json:"host"`
	Device string `json:"device"`
	// Memory is its budget, in bytes.
	Memory   int64 `json:"memory"`
	FreeDisk int64 `json:"free_disk"`
	// Slots is how many tasks it can run at once, and Running how many it does.
	Slots   int `json:"slots"`
	Running int `json:"running"`
}

// Workers lists the running workers.
func (c *Client) Workers(ctx context.Context) ([]Worker, error) {
	list, err := call[struct{ Workers []Worker }](ctx, c, http.MethodGet, "/workers", nil)
	return list.Workers, err
}
