package client

import (
	"context"
	"io"
	"net/http"
	"net/url"
)

// Tensor describes a stored tensor, or one in a file.
type Tensor struct {
	Name  string  `json:"name"`
	DType string  `json:"dtype"`
	Shape []int64 `json:"shape"`
	Chunk []int64 `json:"chunk"`
	Bytes int64   `json:"bytes"`
	// Error says why a listed tensor cannot be read.
	Error string `json:"error"`

	// Key and Keys are of a file that holds several tensors: it has Keys, each of which has a Key.
	Key  string   `json:"key"`
	Keys []Tensor `json:"keys"`
}

// tensorPath returns a tensor's path. The @ keeps a name such as ".." from being taken for a part of the path.
func tensorPath(name string) string { return "/tensors/@" + url.PathEscape(name) }

// Tensors lists the stored tensors, by name.
func (c *Client) Tensors(ctx context.Context) ([]Tensor, error) {
	list, err := call[struct{ Tensors []Tensor }](ctx, c, http.MethodGet, "/tensors", nil)
	return list.Tensors, err
}

// Info describes "@NAME", or a file on the server.
func (c *Client) Info(ctx context.Context, source string) (*Tensor, error) {
	return call[*Tensor](ctx, c, http.MethodGet, "/info?source="+url.QueryEscape(source), nil)
}

// Remove deletes a stored tensor. Here and below, its name has no @.
func (c *Client) Remove(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, tensorPath(name), nil)
	return err
}

// Upload stores a .npy of any size as it is read, and closes the reader if it can be. A failure leaves the name as it was.
func (c *Client) Upload(ctx context.Context, name string, npy io.Reader) (*Tensor, error) {
	header := http.Header{"Content-Type": {"application/x-npy"}}
	return decode[*Tensor](c.send(ctx, http.MethodPut, tensorPath(name), header, npy)) //nolint:bodyclose // decode closes it
}

// Download returns a stored tensor as a .npy, or a slice of it such as "::2, 5:9" unless that is empty. The caller closes
// it. If it is cut short, reading it fails.
func (c *Client) Download(ctx context.Context, name, slice string) (io.ReadCloser, error) {
	response, err := c.ask(ctx, http.MethodGet, tensorPath(name)+"?slice="+url.QueryEscape(slice), nil, nil)
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}
