package scheduler

import (
	"errors"
	"fmt"

	"outcore/chunk"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/kv"
	"outcore/store"
)

// fewTiles is the most tiles of a stored input that are looked at for one task.
const fewTiles = 256

// homes returns a function that finds the worker with most of a task's input, if one has clearly the most. It is
// called under the leader's lock.
func (d *driver) homes() (func(stage int, task int64) string, error) {
	manifests := map[string]*store.Manifest{}
	for name, input := range d.record.Spec.Inputs {
		if input.Version == "" {
			continue
		}
		m, err := d.Books.Catalog.Manifest(d.ctx, input.Version)
		if errors.Is(err, kv.ErrMissing) || errors.Is(err, paged.ErrDamaged) {
			return nil, jobError{fmt.Errorf("tensor %s: %w", input.Label, err)}
		} else if err != nil {
			return nil, err
		}
		manifests[name] = m
	}
	plan := d.plan
	return func(stage int, task int64) string {
		shares, total, tiles, sources := map[string]float64{}, 0.0, 0, 0
		add := func(worker string, elements int64) {
			shares[worker] += float64(elements)
			total, sources = total+float64(elements), sources+1
		}
		made, narrow := plan.Stages[stage].Sources(task, func(name string, r chunk.Region) {
			m := manifests[name]
			if m == nil {
				add("", r.Shape().Size())
				return
			}
			for o := range m.Tiles().Overlaps(r) {
				if add(m.Holders.Of(o.Cell), o.InCell.Shape().Size()); tiles > fewTiles {
					break
				}
				tiles++
			}
		}, func(stage int, piece, elements int64) {
			add(d.machine.name(d.run.stages[plan.Stages[stage].Leader().ID].holders[piece]), elements)
		})
		// A task with few sources is on a border. One with many is in a shuffle, where every task has the same shares.
		enough := 0.8 * total
		if sources <= 4 {
			enough = total / 2
		}
		for worker, share := range shares {
			if narrow && tiles <= fewTiles && share > max(enough, made/16) { // a small table is no reason to work beside it
				return worker
			}
		}
		return ""
	}, nil
}
