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
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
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
	Sketch     string // for a plot
	// Float32Products lets products of float32 multiply in float32.
	Float32Products bool
	// Device, if not empty, stands in the place of the session's mode.
	Device string
	// Key, if not zero, makes a repeated submission give the same job.
	Key Key
}

// Destination is where the value of an assigned name goes; with no name, the program's last value.
type Destination struct{ Name, Place string }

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
	devices []wire.Worker // alone, one that stands for this process
}

const maxPlaces = 256

// Plan checks a request and plans it. It reads no elements and writes nothing.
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
	err = s.size(ctx, p)
	for name, source := range request.Sources {
		if err == nil {
			p.Spec.Inputs[name], err = s.input(ctx, source)
		}
	}
	for i := 0; i < len(request.Outputs) && err == nil; i++ {
		err = s.addOutput(ctx, p, request, request.Outputs[i])
	}
	if err == nil {
		err = s.checkFiles(&p.Spec)
	}
	if err != nil {
		return nil, err
	}
	p.trimDescriptions()
	compile := p.Spec.Request(nil)
	compile.KeepGraph = request.KeepGraph
	compile.Lookup = func(name string) (*exec.Layout, []string, error) {
		if decoded, err := p.addDecoded(ctx, name); decoded != nil {
			return decoded, nil, err
		}
		m, err := s.records.Catalog.Lookup(ctx, name)
		if errors.Is(err, store.ErrNoTensor) {
			names, _ := s.records.Catalog.Names(ctx) // only for a suggestion
			return nil, names, nil
		} else if err != nil {
			return nil, nil, err
		}
		input := job.Stored("@"+name, m)
		p.Spec.Inputs[name] = input
		return &input.Layout, nil, nil
	}
	if err = s.compile(p, compile); err == nil {
		err = p.Spec.Offer(p.Plan, p.Results)
	}
	if err != nil {
		return nil, err
	}
	var drafts []format.Draft
	for _, stage := range p.Plan.Stages {
		if stage.Role == exec.Outputs && p.Spec.Outputs[stage.Index].File != nil {
			drafts = append(drafts, p.Spec.Draft(p.ID, stage))
		}
	}
	warnings, err := format.Check(ctx, drafts)
	p.Warnings = slices.Concat(p.Plan.Warnings, p.Warnings, warnings)
	return p, err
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
	if s.engine != nil {
		p.Spec.Scratch, p.devices = s.Scratch, []wire.Worker{{Device: s.service.worker.Device.Kind()}}
		return s.service.worker.Fits(&p.Spec)
	} else if s.bus == nil {
		device, err := s.Device.Open()
		p.Spec.Scratch, p.devices = s.Scratch, []wire.Worker{{Device: device.Kind()}}
		return err
	}
	p.workers, err = s.takers(ctx)
	if p.Spec.Device == "gpu" && err == nil {
		if p.workers = slices.DeleteFunc(p.workers, func(w wire.Worker) bool { return w.Device == "cpu" }); len(p.workers) == 0 {
			err = errors.New("--device gpu: no worker in the cluster has a GPU")
		}
	}
	p.devices = p.workers
	for i, w := range p.workers {
		if i == 0 {
			p.Spec.Budget, p.Memory, p.Slots = exec.Budget(w.Budget), 0, 0
		}
		p.Spec.Budget, p.Memory, p.Slots = min(p.Spec.Budget, exec.Budget(w.Budget)), max(p.Memory, w.Memory), p.Slots+w.Slots
	}
	return err
}

// Devices returns the kinds of device that would run a stage's kernels.
func (p *Planned) Devices(stage *exec.Stage) string {
	var kinds []string
	for _, w := range p.devices {
		if p.Spec.Device == "cpu" || !stage.Offloads(w.Always || p.Spec.Device == "gpu") {
			w.Device = "cpu"
		}
		kinds = append(kinds, w.Device)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(kinds))), " and ")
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

func (s *Session) input(ctx context.Context, source string) (job.Input, error) {
	if name, stored := strings.CutPrefix(source, "@"); stored {
		m, err := s.lookup(ctx, name)
		if err != nil {
			return job.Input{}, err
		}
		return job.Stored(source, m), nil
	}
	address, err := format.Parse(source)
	if err != nil {
		return job.Input{}, err
	}
	return openInput(ctx, source, address)
}

func openInput(ctx context.Context, label string, address format.Address) (job.Input, error) {
	file, err := format.Open(ctx, address)
	if err != nil {
		return job.Input{}, err
	}
	defer file.Close()
	stamp, err := file.Stamp()
	input := job.Input{Label: label, Layout: file.Layout(), File: &address, Stamp: stamp, Description: format.Describe(file)}
	input.Layout.Dimensions = input.Description.Dimensions
	return input, err
}

func (s *Session) addOutput(ctx context.Context, p *Planned, request Request, d Destination) error {
	o := job.Output{Name: d.Name, Version: fmt.Sprint(p.ID, "-", len(p.Spec.Outputs)), Chunk: request.Chunk, ChunkBytes: request.ChunkBytes, Sketch: request.Sketch}
	var err error
	if name, stored := strings.CutPrefix(d.Place, "@"); stored {
		o.Tensor, err = name, store.CheckName(name)
	} else {
		o.File = new(format.Address)
		if *o.File, err = format.Parse(d.Place); err == nil {
			o.File.Ordinal, o.File.Staging = len(p.Spec.Outputs), s.staging(*o.File)
			err = o.File.Writable(ctx)
		}
		if err == nil && (s.bus == nil || p.shared(o.File)) {
			o.Version = ""
		}
	}
	for _, other := range p.Spec.Outputs {
		if other.Tensor == o.Tensor && (o.File == nil || other.File != nil && other.File.Clashes(*o.File)) && err == nil {
			err = fmt.Errorf("%s is the destination of two outputs", d.Place)
		}
	}
	p.Spec.Outputs = append(p.Spec.Outputs, o)
	return err
}

// staging returns the folder in which a destination is written before it is uploaded, if it is.
func (s *Session) staging(a format.Address) string {
	switch {
	case !a.Uploads():
		return ""
	case s.bus == nil:
		return cmp.Or(s.Scratch, s.ownScratch())
	}
	return cmp.Or(s.Scratch, os.TempDir())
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
