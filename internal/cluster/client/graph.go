package client

import (
	"context"

	"outcore/internal/exec"
	"outcore/internal/expr"
	"outcore/internal/format"
)

// What a graph that is built one call at a time needs of a session.

// Layout returns how a source is kept. If decoded, it is that of a pattern whose files are each decoded as they are read.
func (s *Session) Layout(ctx context.Context, source string, decoded bool) (exec.Layout, error) {
	input, err := s.Source(ctx, source)
	if err == nil && decoded && input.File != nil {
		var sources format.Sources
		defer sources.Close()
		input.File.Decode = true
		input, err = openInput(ctx, &sources, source, *input.File)
	}
	return input.Layout, err
}

// InMemory returns the results that are the elements of some nodes.
func InMemory(nodes []*expr.Node, elements [][]byte) *Computed {
	c := &Computed{release: func() {}}
	for i, n := range nodes {
		c.Streams = append(c.Streams, &Stream{DType: n.DType, Shape: n.Shape, unread: elements[i]})
	}
	return c
}
