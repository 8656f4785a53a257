package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/cluster/job"
	"outcore/internal/format"
	"outcore/store"
)

// Tensor describes a stored tensor or one in a file.
type Tensor struct {
	Name  string      `json:"name"`
	DType chunk.DType `json:"dtype,omitempty"`
	Shape chunk.Shape `json:"shape"`
	Bytes int64       `json:"bytes"`
	Chunk chunk.Shape `json:"chunk,omitempty"`
	// Only Info gives these.
	Labels
	Coordinates []Coordinate `json:"coordinates,omitempty"`

	Blocks  int64     `json:"blocks,omitempty"`
	Created time.Time `json:"created,omitzero"`
	Copies  int       `json:"copies,omitempty"`
	Workers []string  `json:"workers,omitempty"`
	// Down lists the workers with blocks of it that are not running.
	Down  []string `json:"workers_down,omitempty"`
	Error string   `json:"error,omitempty"` // why it cannot be read
}

// describer returns a function that describes a stored tensor.
func (s *Session) describer(ctx context.Context) (func(name string, m *store.Manifest) Tensor, error) {
	workers, err := s.Workers(ctx)
	alive := map[string]bool{}
	for _, w := range workers {
		alive[w.ID] = true
	}
	return func(name string, m *store.Manifest) Tensor {
		return Tensor{
			Name: name, DType: m.DType, Shape: m.Shape, Bytes: m.Bytes(), Chunk: m.Chunk, Blocks: m.Blocks().Len(), Created: m.Created,
			Copies: map[bool]int{false: 1, true: 2}[m.Durable], Workers: m.Holders.Workers(),
			Down: slices.DeleteFunc(m.Holders.Workers(), func(id string) bool { return alive[id] }),
		}
	}, err
}

// List describes the stored tensors, by name.
func (s *Session) List(ctx context.Context) ([]Tensor, error) {
	describe, err := s.describer(ctx)
	names, failed := s.records.Catalog.Names(ctx)
	tensors := []Tensor{}
	for _, name := range names {
		if m, err := s.records.Catalog.Lookup(ctx, name); err == nil {
			tensors = append(tensors, describe(name, m))
		} else if !errors.Is(err, store.ErrNoTensor) {
			tensors = append(tensors, Tensor{Name: name, Error: err.Error()})
		}
	}
	return tensors, errors.Join(err, failed)
}

// Info describes a source without reading its elements, but for its coordinates.
func (s *Session) Info(ctx context.Context, source string) (Tensor, error) {
	name, stored := strings.CutPrefix(source, "@")
	if !stored {
		t, err := s.fileInfo(ctx, source)
		return t, fault.Refuse(err)
	}
	m, err := s.lookup(ctx, name)
	if err != nil {
		return Tensor{}, fault.Refuse(err)
	}
	describe, err := s.describer(ctx)
	input, variables, failed := s.storedInput(ctx, source, m)
	t := describe(name, m)
	t.setLabels(format.Labels{Description: input.Description, Variables: variables})
	return t, errors.Join(err, failed)
}

// Remove deletes stored tensors: all of them, or none if one is not there. Their disk is free when it returns, unless
// a job still reads them.
func (s *Session) Remove(ctx context.Context, names []string) (err error) {
	for _, name := range names {
		if _, err := s.lookup(ctx, name); errors.Is(err, store.ErrNoTensor) {
			return fault.Refuse(err)
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		err = errors.Join(err, s.records.Catalog.Remove(ctx, name))
	}
	return errors.Join(err, s.sweep(ctx))
}

// Verdict is what Verify found of one tensor.
type Verdict struct {
	Name    string `json:"name"`
	Blocks  int64  `json:"blocks"`
	Damaged int64  `json:"damaged"`
	// Degraded counts the blocks of which only one of two copies is whole.
	Degraded int64  `json:"degraded"`
	Problem  string `json:"problem,omitempty"` // the first
}

// Verify checks every checksum of some stored tensors, or of all.
func (s *Session) Verify(ctx context.Context, names []string) (verdicts []Verdict, err error) {
	for _, name := range names {
		if _, err := s.lookup(ctx, name); errors.Is(err, store.ErrNoTensor) {
			return nil, fault.Refuse(err)
		}
	}
	if verdicts = []Verdict{}; len(names) == 0 {
		names, err = s.records.Catalog.Names(ctx)
	}
	for _, name := range names {
		verdict := Verdict{Name: name}
		if failed := s.verify(ctx, &verdict); errors.Is(failed, store.ErrNoTensor) {
			continue
		} else if failed != nil {
			verdict.Damaged, verdict.Problem = max(verdict.Blocks, 1), failed.Error()
		}
		if verdicts = append(verdicts, verdict); verdict.Damaged > 0 {
			err = errors.Join(err, fmt.Errorf("tensor @%s is damaged: %s", name, verdict.Problem))
		}
	}
	return verdicts, errors.Join(err, ctx.Err())
}

func (s *Session) verify(ctx context.Context, v *Verdict) error {
	m, err := s.records.Catalog.Lookup(ctx, v.Name)
	if err != nil {
		return err
	}
	unpin, err := s.records.Pin(ctx, m.Version)
	if err != nil {
		return err
	}
	defer unpin()
	if now, err := s.records.Catalog.Lookup(ctx, v.Name); err != nil || now.Version != m.Version {
		return s.verify(ctx, v)
	}
	if err := s.records.Catalog.Labels(ctx, m.Version, new(format.Labels)); err != nil {
		return err
	}
	v.Blocks = m.Blocks().Len()
	for n := int64(0); n < v.Blocks && ctx.Err() == nil; n++ {
		remark, err := s.tensors.Verify(ctx, m, n)
		if err != nil {
			if v.Damaged++; v.Damaged == 1 {
				v.Problem = err.Error()
			}
		} else if remark != "" {
			if v.Degraded++; v.Problem == "" {
				v.Problem = remark
			}
		}
		s.Progress(job.Progress{Stage: 1, Stages: 1, Name: "verify @" + v.Name, Done: n + 1, Tasks: v.Blocks, Bytes: float64(m.Bytes())})
	}
	return nil
}
