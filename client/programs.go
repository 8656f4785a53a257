package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
)

// Program is a program, and what its names stand for.
type Program struct {
	// Text is the program. Graph, a logical graph, may stand in its place.
	Text  string          `json:"program,omitempty"`
	Graph json.RawMessage `json:"graph,omitempty"`
	// Sources has "@NAME", or a path on the server, for each input. A name that nothing binds is the stored tensor of
	// that name.
	Sources map[string]string `json:"sources,omitempty"`
	// Parameters has the text of a literal, such as "2.5", for each of some names.
	Parameters map[string]string `json:"parameters,omitempty"`
	// Matmul is "float32" to let products of float32 multiply in float32.
	Matmul string `json:"matmul,omitempty"`
	// Device is "auto", "cpu" or "gpu", if not the server's choice.
	Device string `json:"device,omitempty"`
}

// Plan is what a job would do and need. Its bytes are estimates.
type Plan struct {
	Results []Result       `json:"results"`
	Stages  []PlannedStage `json:"stages"`
	// Partial says that a shape depends on the data, so that more stages follow these.
	Partial      bool     `json:"partial"`
	PeakMemory   int64    `json:"peak_memory"`
	ScratchBytes float64  `json:"scratch_bytes"`
	Warnings     []string `json:"warnings"`
}

// PlannedStage is one stage of a Plan.
type PlannedStage struct {
	Name         string  `json:"name"`
	Tasks        int64   `json:"tasks"`
	BytesRead    float64 `json:"bytes_read"`
	BytesWritten float64 `json:"bytes_written"`
}

// Explain plans a job, and runs nothing.
func (c *Client) Explain(ctx context.Context, request Request) (*Plan, error) {
	return call[*Plan](ctx, c, http.MethodPost, "/explain", request)
}

// Plot returns a PNG of a program's last value: a heat map of two axes, a line of one, or a histogram.
func (c *Client) Plot(ctx context.Context, program Program, histogram bool) ([]byte, error) {
	response, err := c.ask(ctx, http.MethodPost, "/pictures", nil, struct {
		Program
		Histogram bool `json:"histogram"`
	}{program, histogram})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
