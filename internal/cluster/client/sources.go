package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"outcore/internal/cluster/job"
	"outcore/internal/exec"
	"outcore/internal/format"
	"outcore/store"
)

// binder gives a job that is being planned its inputs and outputs.
type binder struct {
	s *Session
	p *Planned
	// labelled says that some output can keep labels.
	labelled bool
	sources  format.Sources
	carrier  format.Carrier
	// keyed is the first source that stands for every key of a dataset, or nil.
	keyed *keyedSource
}

// labelRoom returns the most bytes of attributes and coordinates that a job carries in its record.
func labelRoom(memory int64) int64 { return min(memory/64, format.MaxVariable) }

func (s *Session) newBinder(p *Planned, request Request) *binder {
	keepsLabels := func(d Destination) bool {
		address, _ := format.Parse(d.Place) // it is reported when the output is added
		return request.Sketch == "" && d.Description == nil && (strings.HasPrefix(d.Place, "@") || address.Chunked())
	}
	b := &binder{s: s, p: p, labelled: slices.ContainsFunc(request.Outputs, keepsLabels)}
	b.carrier.Room = labelRoom(min(p.Memory, s.budget.Memory))
	return b
}

// bind adds a request's sources and outputs.
func (b *binder) bind(ctx context.Context, request Request) error {
	for _, name := range slices.Sorted(maps.Keys(request.Sources)) {
		if err := b.addSource(ctx, name, request.Sources[name]); err != nil {
			return err
		}
	}
	for _, d := range request.Outputs {
		if err := b.addOutputs(ctx, request, d); err != nil {
			return err
		}
	}
	return b.s.checkFiles(&b.p.Spec)
}

func (b *binder) addSource(ctx context.Context, name, source string) error {
	if stored, is := strings.CutPrefix(source, "@"); is {
		m, err := b.s.lookup(ctx, stored)
		if err != nil {
			return err
		}
		return b.addStored(ctx, name, source, m)
	}
	address, err := format.Parse(source)
	if err != nil {
		return err
	} else if prefix, is := address.EveryKey(); is {
		return b.addKeys(ctx, name, source, address, prefix)
	}
	input, err := openInput(ctx, &b.sources, source, address)
	if err == nil && b.labelled && b.s.seesAround(address) {
		input.Variables = b.carrier.Beside(ctx, address, input.Description)
	}
	b.add(name, input)
	return err
}

// seesAround reports whether the session may look into the group that an array at a path lies in.
func (s *Session) seesAround(a format.Address) bool {
	group := format.Address{Path: strings.TrimSuffix(a.Path, "/"+filepath.Base(a.Path)), Format: format.ZarrEnding}
	return !s.Confined || !a.Chunked() || a.Key != "" || group.Under(s.Shares) && group.Contained(s.Shares)
}

func (b *binder) addStored(ctx context.Context, name, label string, m *store.Manifest) error {
	input, variables, err := b.s.storedInput(ctx, label, m)
	for i := 0; i < len(variables) && b.labelled; i++ {
		if index := b.carrier.Add(variables[i]); index >= 0 {
			input.Variables = append(input.Variables, index)
		} else {
			b.carrier.NoRoom(label, variables[i].Name)
		}
	}
	b.add(name, input)
	return err
}

// add binds an input, with its attributes if an output can take them, and as far as they fit.
func (b *binder) add(name string, input job.Input) {
	d := &input.Description
	if !b.labelled {
		*d = format.Description{}
	}
	var dropped []string
	size := func(name string) int64 { return int64(len(name) + len(d.Attributes[name])) }
	d.Attributes = maps.Clone(d.Attributes)
	for _, name := range slices.SortedFunc(maps.Keys(d.Attributes), func(a, b string) int { return cmp.Or(cmp.Compare(size(a), size(b)), cmp.Compare(a, b)) }) {
		if size(name) > max(b.carrier.Room, smallAttribute) {
			dropped = append(dropped, name)
			delete(d.Attributes, name)
		}
		b.carrier.Room -= size(name)
	}
	if dropped != nil {
		b.carrier.NoRoom(input.Label, strings.Join(dropped[:min(len(dropped), 5)], ", "))
	}
	b.p.Spec.Inputs[name] = input
}

// smallAttribute is the size up to which one is always carried. Those that say how elements are packed are among them.
const smallAttribute = 256

// lookup is what a program's compilation asks for a name that nothing binds.
func (b *binder) lookup(ctx context.Context, name string) (_ *exec.Layout, others []string, err error) {
	if source := exec.SourceName(name); source != name {
		err = b.addVariant(ctx, name, b.p.Spec.Inputs[source])
	} else if m, failed := b.s.records.Catalog.Lookup(ctx, name); errors.Is(failed, store.ErrNoTensor) {
		others, _ = b.s.records.Catalog.Names(ctx) // only for a suggestion
	} else if err = failed; err == nil {
		err = b.addStored(ctx, name, "@"+name, m)
	}
	if input, found := b.p.Spec.Inputs[name]; found && err == nil {
		return &input.Layout, nil, nil
	}
	return nil, others, err
}

// addVariant adds an input that reads another's files in another way, if they can be: it decodes each file of a pattern as
// it is read, or leaves packed what their format would decode.
func (b *binder) addVariant(ctx context.Context, name string, source job.Input) error {
	if source.File == nil {
		return nil
	}
	address := *source.File
	if address.Packed = name == exec.PackedName(exec.SourceName(name)); address.Packed && !address.Decodes() {
		return nil
	}
	address.Decode = !address.Packed
	input, err := openInput(ctx, &b.sources, source.Label, address)
	input.OfKey = source.OfKey
	b.add(name, input)
	return err
}

// input describes a stored tensor or one in a file.
func (s *Session) input(ctx context.Context, source string) (job.Input, error) {
	if name, stored := strings.CutPrefix(source, "@"); stored {
		m, err := s.lookup(ctx, name)
		if err != nil {
			return job.Input{}, err
		}
		input, _, err := s.storedInput(ctx, source, m)
		return input, err
	}
	address, err := format.Parse(source)
	if err != nil {
		return job.Input{}, err
	}
	var sources format.Sources
	defer sources.Close()
	return openInput(ctx, &sources, source, address)
}

func (s *Session) storedInput(ctx context.Context, label string, m *store.Manifest) (job.Input, []format.Variable, error) {
	input, labels := job.Stored(label, m), format.Labels{}
	if err := s.records.Catalog.Labels(ctx, m.Version, &labels); err != nil {
		return input, nil, fmt.Errorf("tensor %s: %w", label, err)
	}
	input.Description, input.Layout.Dimensions, input.Layout.Encoding = labels.Description, labels.Dimensions, labels.Encoding(m.DType)
	return input, labels.Variables, nil
}

func openInput(ctx context.Context, sources *format.Sources, label string, address format.Address) (job.Input, error) {
	file, err := sources.Open(ctx, address)
	if err != nil {
		return job.Input{}, err
	}
	stamp, err := file.Stamp()
	input := job.Input{Label: label, Layout: file.Layout(), File: &address, Stamp: stamp, Description: format.Describe(file)}
	input.Layout.Dimensions = input.Description.Dimensions
	return input, err
}
