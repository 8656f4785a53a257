package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
	"outcore/internal/cluster/worker"
	"outcore/internal/exec"
	"outcore/internal/exec/budget"
	"outcore/internal/format"
	"outcore/internal/lang"
	"outcore/ops"
	"outcore/store"
)

// Request is a job as the user gives it. A source or destination is a path, or @NAME.
type Request struct {
	Program string
	// Graph, if not nil, is the JSON form of a logical graph, in the place of Program.
	Graph json.RawMessage
	// Parameters has the text of a literal for each of some names.
	Parameters map[string]string
	// KeepGraph asks for the plan's logical graph.
	KeepGraph  bool
	Sources    map[string]string
	Outputs    []Destination
	Chunk      chunk.Shape
	ChunkBytes int64
	Zarr       format.ZarrOptions
	Sketch     string // for a plot
	// Float32Products lets products of float32 multiply in float32.
	Float32Products bool
	// Device, if not empty, stands in the place of the session's mode.
	Device string
	// Key, if not zero, makes a repeated submission give the same job.
	Key Key
}

// Destination is where the value of an assigned name goes; with no name, the program's last value.
type Destination struct {
	Name, Place string
	// Chunk and Zarr, if not nil, stand in the place of the request's.
	Chunk chunk.Shape
	Zarr  *format.ZarrOptions
	// Description, if not nil, stands in the place of all the labels that the value would inherit.
	Description *format.Description
}

// Planned is a request that has been checked and planned.
type Planned struct {
	ID      string
	Spec    job.Spec
	Plan    *exec.Plan
	Results []ops.Result
	// Memory and Slots are the largest budget of a process that runs it, and how many tasks run at once in all.
	Memory int64
	Slots  int
	// Warnings are those of the plan, and of the destinations.
	Warnings []string

	workers []wire.Worker
	// device is that of this process, outside a cluster.
	device      worker.Device
	preferences map[exec.CardWork]preference
}

const maxPlaces = 256

// Plan checks a request and plans it. It reads no elements but those of coordinates, and writes nothing.
func (s *Session) Plan(ctx context.Context, request Request) (*Planned, error) {
	if len(request.Sources)+len(request.Outputs) > maxPlaces {
		return nil, fmt.Errorf("a job may have at most %d sources and outputs", maxPlaces)
	}
	if err := s.checkPlaces(ctx, request); err != nil {
		return nil, err
	}
	done, err := s.service.turnToPlan(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	p := &Planned{ID: job.NewID(), Memory: s.budget.Memory, Slots: s.budget.Slots, Spec: job.Spec{
		Program: request.Program, Graph: request.Graph, Parameters: request.Parameters,
		Inputs: map[string]job.Input{}, Budget: s.budget.Task, Seed: rand.Uint64(), Device: cmp.Or(request.Device, s.Device.Mode),
		Began: time.Now(), Float32Products: request.Float32Products, Served: s.service != nil, Key: request.Key.ID,
	}}
	if err := s.size(ctx, p); err != nil {
		return nil, err
	}
	b := s.newBinder(p, request)
	defer b.sources.Close()
	if err := b.bind(ctx, request); err != nil {
		return nil, err
	}
	compile := p.Spec.Request(nil)
	compile.KeepGraph = request.KeepGraph
	compile.Lookup = func(name string) (*exec.Layout, []string, error) { return b.lookup(ctx, name) }
	if err := s.compile(p, compile); err != nil {
		return nil, err
	}
	if p.Spec.Card = s.chooseDevices(p); p.Spec.Card != (exec.Card{}) {
		compile.Budget, compile.Card = p.Spec.Request(nil).Budget, p.Spec.Card
		if err := s.compile(p, compile); err != nil {
			return nil, err
		}
	}
	p.Spec.Variables, p.Warnings = b.carrier.Variables, append(p.Warnings, b.carrier.Warnings...)
	if err := p.Spec.Offer(p.Plan, p.Results); err != nil {
		return nil, err
	}
	return p, p.checkOutputs(ctx)
}

// compile makes the plan. A command on its own runs fewer tasks at once if its chunks need larger ones.
func (s *Session) compile(p *Planned, request ops.Request) (err error) {
	for {
		p.Plan, p.Results, err = ops.Compile(request)
		if !errors.As(err, new(exec.LargeChunkError)) || s.bus != nil || s.engine != nil || p.Slots == 1 {
			return err
		}
		shares, err := budget.Divide(s.Memory, p.Slots-1, 0)
		if err != nil {
			return err
		}
		p.Slots, p.Spec.Budget = shares.Slots, shares.Task
		request.Budget = p.Spec.Request(nil).Budget
	}
}

// size fits a job's tasks to the smallest worker of a cluster.
func (s *Session) size(ctx context.Context, p *Planned) (err error) {
	if s.engine != nil || s.bus == nil {
		p.Spec.Scratch = s.Scratch
		if p.device, err = s.device(p.Spec.Device); s.engine != nil {
			err = s.service.worker.Fits(&p.Spec)
		}
		return err
	}
	p.workers, err = s.takers(ctx)
	if p.Spec.Device == "gpu" && err == nil {
		if p.workers = slices.DeleteFunc(p.workers, func(w wire.Worker) bool { return w.Device == "cpu" }); len(p.workers) == 0 {
			err = errors.New("--device gpu: no worker in the cluster has a GPU")
		}
	}
	for i, w := range p.workers {
		if i == 0 {
			p.Spec.Budget, p.Memory, p.Slots = exec.Budget(w.Budget), 0, 0
		}
		p.Spec.Budget, p.Memory, p.Slots = min(p.Spec.Budget, exec.Budget(w.Budget)), max(p.Memory, w.Memory), p.Slots+w.Slots
	}
	return err
}

// shared reports whether every worker opens a file itself.
func (p *Planned) shared(a *format.Address) bool {
	return a.Staging == "" && !slices.ContainsFunc(p.workers, func(w wire.Worker) bool { return !a.Under(w.Shares) })
}

// lookup is Catalog.Lookup, with a suggestion for a name that is not there.
func (s *Session) lookup(ctx context.Context, name string) (*store.Manifest, error) {
	m, err := s.records.Catalog.Lookup(ctx, name)
	if errors.Is(err, store.ErrNoTensor) {
		names, _ := s.records.Catalog.Names(ctx)
		err = fmt.Errorf("%w%s", err, lang.Suggest(name, names))
	}
	return m, err
}

// checkDisk refuses a job that the disks have no room for.
func (s *Session) checkDisk(p *Planned) error {
	type need struct {
		place       string
		bytes, free float64
	}
	const ofWorkers = ^uint64(0)
	needs := map[uint64]*need{ofWorkers: {place: "the workers' stores"}}
	for _, w := range p.workers {
		needs[ofWorkers].free += float64(w.FreeDisk)
	}
	add := func(folder string, local bool, bytes float64) {
		if !local {
			needs[ofWorkers].bytes += bytes
		} else if disk, err := host.DiskOf(folder); err == nil { // writing will report any error
			if needs[disk.ID] == nil {
				needs[disk.ID] = &need{place: folder, free: float64(disk.Free)}
			}
			needs[disk.ID].bytes += bytes
		}
	}
	merged := map[string]bool{}
	add(s.scratchFolder(&p.Spec), s.bus == nil, p.Plan.Scratch())
	for _, stage := range p.Plan.Stages {
		if stage.Role != exec.Outputs {
			continue
		}
		bytes, o := float64(stage.Node.Bytes()), p.Spec.Outputs[stage.Index]
		if o.Version != "" {
			add(s.Store, s.bus == nil, bytes*1.002)
		}
		if o.File != nil && !o.File.Chunked() {
			draft, target := p.Spec.Draft(p.ID, stage), o.File.Target()
			old, missing := os.Stat(target)
			if draft.Converts() || draft.Merges() && (missing == nil || merged[target]) { // it is copied into a new file
				bytes *= 2
			}
			if draft.Merges() && missing == nil && !merged[target] { // and so is all that stays
				bytes += float64(old.Size())
			}
			merged[target] = true
			add(filepath.Dir(draft.Temporary()), true, bytes)
		}
	}
	for _, n := range needs {
		if n.bytes > n.free {
			return fmt.Errorf("there is not enough disk space: the job needs %s in %s, where %s is free; --scratch moves its spills, which take %s",
				Bytes(n.bytes), n.place, Bytes(n.free), Bytes(p.Plan.Scratch()))
		}
	}
	return nil
}

// Bytes writes a size for people.
func Bytes[T int64 | float64](n T) string { return humanize.IBytes(uint64(min(float64(n), 1<<63))) }
