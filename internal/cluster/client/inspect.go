package client

import (
	"context"
	"maps"
	"slices"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/job"
)

// Timeline returns when each worker ran a job's tasks.
func (s *Session) Timeline(ctx context.Context, id string) (*job.Timeline, error) {
	r, _, err := s.records.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.records.Timeline(ctx, &r)
}

// PlanOf derives a job's plan from its record, so it needs none of the job's sources. Its slots and devices are those
// that would run it now.
func (s *Session) PlanOf(ctx context.Context, id string) (*Planned, error) {
	r, _, err := s.records.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	p := &Planned{ID: id, Memory: s.budget.Memory, Slots: s.budget.Slots}
	if err := s.size(ctx, p); err != nil {
		return nil, err
	}
	done, err := s.service.turnToPlan(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	p.Spec = r.Spec
	if p.Plan, p.Results, err = p.Spec.Compile(r.Facts); err != nil {
		return nil, fault.Refuse(err)
	}
	p.Warnings = p.Plan.Warnings
	s.chooseDevices(p)
	return p, nil
}

// Share is how much of a stored tensor one worker has.
type Share struct {
	Worker string `json:"worker" doc:"Empty outside a cluster."`
	Bytes  int64  `json:"bytes"`
}

// Placement says which workers have a stored tensor's blocks, in the order of their IDs.
func (s *Session) Placement(ctx context.Context, name string) ([]Share, error) {
	m, err := s.lookup(ctx, name)
	if err != nil {
		return nil, fault.Refuse(err)
	} else if len(m.Holders) == 0 {
		return []Share{{Bytes: m.Bytes()}}, nil
	}
	bytes, tiles := map[string]int64{}, m.Tiles()
	for tile := range tiles.Len() {
		bytes[m.Holders.Of(tile)] += tiles.Box(tile).Shape().Size() * m.DType.Size()
	}
	var shares []Share
	for _, worker := range slices.Sorted(maps.Keys(bytes)) {
		shares = append(shares, Share{worker, bytes[worker]})
	}
	return shares, nil
}
