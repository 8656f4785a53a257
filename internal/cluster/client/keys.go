package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"outcore/internal/cluster/job"
	"outcore/internal/exec"
	"outcore/internal/format"
	"outcore/store"
)

// A source FILE:* becomes an input for each of its keys of data, and a destination DEST:* an output for each. The other
// keys of the first such source pass through: as variables, or else as outputs that copy them.

// keyedSource is a source that stands for every key that starts with a prefix.
type keyedSource struct {
	name, label, prefix string
	address             format.Address
	dataset             *format.Dataset
	passengers          format.Passengers
}

func (b *binder) addKeys(ctx context.Context, name, label string, address format.Address, prefix string) (err error) {
	source := &keyedSource{name: name, label: label, prefix: prefix, address: address}
	if source.dataset, err = b.sources.Dataset(ctx, address); err != nil {
		return err
	} else if b.labelled {
		if source.passengers, err = b.carrier.Within(ctx, source.dataset, prefix); err != nil {
			return err
		}
	}
	var keys []string
	for _, k := range source.dataset.Keys() {
		if key, within := strings.CutPrefix(k.Name, prefix); within && k.Role == format.Data {
			if keys = append(keys, key); err == nil {
				err = b.addKey(ctx, source, k)
			}
		}
	}
	spec := &b.p.Spec
	if err != nil {
		return err
	} else if keys == nil {
		return fmt.Errorf("%s has no key of numbers, besides coordinates; submit info lists its keys", label)
	} else if b.keyed == nil {
		b.keyed, spec.Keys, spec.Each = source, keys, &job.Each{Sources: map[string]string{}}
	}
	spec.Each.Sources[name] = label
	for _, key := range slices.Concat(spec.Keys, keys) {
		for _, s := range []*keyedSource{source, b.keyed} {
			if _, has := spec.Inputs[exec.KeyedName(s.name, key)]; !has {
				return fmt.Errorf("%s and %s must have the same keys of data, and %s lacks %.200q", b.keyed.label, label, s.label, key)
			}
		}
	}
	return nil
}

func (b *binder) addKey(ctx context.Context, source *keyedSource, k *format.Key) error {
	if err := errors.Join(k.Err, source.dataset.Check(ctx, k)); err != nil {
		return err
	}
	address, key := source.address, strings.TrimPrefix(k.Name, source.prefix)
	address.Key, address.InDataset = k.Name, true
	input, err := openInput(ctx, &b.sources, strings.TrimSuffix(source.label, "*")+key, address)
	input.OfKey, input.Variables = true, source.passengers.With[k.Name]
	b.add(exec.KeyedName(source.name, key), input)
	return err
}

// addOutputs adds the output for a destination, or one for each key.
func (b *binder) addOutputs(ctx context.Context, request Request, d Destination) error {
	model, err := b.s.output(request, d)
	if err != nil {
		return err
	}
	var prefix string
	var everyKey bool
	if model.File != nil {
		prefix, everyKey = model.File.EveryKey()
	} else if b.keyed != nil && strings.HasSuffix(model.Tensor, ":*") { // else it is a name like any other
		prefix, everyKey = strings.TrimSuffix(model.Tensor, "*"), true
	}
	switch {
	case everyKey && b.keyed == nil:
		return fmt.Errorf("%s takes a result for each key, so a source must be FILE:* too", d.Place)
	case !everyKey && b.keyed != nil:
		return fmt.Errorf("the program runs for every key of %s, so the destination must take them all, as in %s:*", b.keyed.label, d.Place)
	case everyKey:
		b.p.Spec.Each.Outputs = append(b.p.Spec.Each.Outputs, job.Place{Name: d.Name, Destination: d.Place})
		return b.addKeyOutputs(ctx, model, d, prefix)
	case model.File != nil:
		model.File.Ordinal = len(b.p.Spec.Outputs)
		if err := model.File.Writable(ctx); err != nil {
			return err
		}
	}
	return b.addOutput(d, model)
}

func (b *binder) addKeyOutputs(ctx context.Context, model job.Output, d Destination, prefix string) error {
	spec := &b.p.Spec
	copied, err := b.passThrough(ctx, model, d.Place)
	if err != nil {
		return err
	}
	outputs := slices.Repeat([]job.Output{model}, len(spec.Keys)+len(copied))
	keys := slices.Concat(spec.Keys, copied)
	for i, key := range keys {
		if keys[i] = prefix + key; i < len(spec.Keys) {
			outputs[i].Key = key
		} else {
			outputs[i].Copy, outputs[i].Chunk = exec.KeyedName(b.keyed.name, key), nil
		}
		if model.File == nil {
			outputs[i].Tensor, err = keys[i], errors.Join(err, store.CheckName(keys[i]))
		}
	}
	if model.File != nil {
		model.File.Ordinal = len(spec.Outputs)
		addresses, err := model.File.WritableKeys(ctx, keys)
		if err != nil {
			return err
		}
		for i := range outputs {
			outputs[i].File = &addresses[i]
		}
		spec.Groups = append(spec.Groups, b.keyed.group(strings.TrimSuffix(addresses[0].Path, "/"+spec.Keys[0])))
		outputs[0].Group = len(spec.Groups)
	}
	if err != nil {
		return err
	}
	return b.addOutput(d, outputs...)
}

// group returns what a destination at a path gets besides its tensors.
func (k *keyedSource) group(path string) format.Group {
	g := format.Group{Path: path, Attributes: map[string]format.Attributes{}, Variables: k.passengers.Loose}
	for group, attributes := range k.dataset.Attributes() {
		if name, within := strings.CutPrefix(group+"/", k.prefix); within {
			g.Attributes[strings.Trim(name, "/")] = attributes
		}
	}
	return g
}

// passThrough returns the keys that outputs like one have to copy, as they are not data and do not go as variables.
func (b *binder) passThrough(ctx context.Context, model job.Output, place string) (copied []string, err error) {
	source := b.keyed
	var lost []string
	for _, k := range source.dataset.Keys() {
		key, within := strings.CutPrefix(k.Name, source.prefix)
		isLoose := slices.ContainsFunc(source.passengers.Loose, func(v format.Variable) bool { return v.Name == key })
		takesVariables := model.File == nil && !isLoose || model.File != nil && model.File.Chunked()
		switch {
		case !within || k.Role == format.Data || takesVariables && !slices.Contains(source.passengers.Left, k):
		case k.IsText() || errors.Is(k.Err, format.ErrNotNumbers):
			lost = append(lost, key)
		default:
			if copied = append(copied, key); err == nil {
				err = b.addKey(ctx, source, k)
			}
		}
	}
	if lost != nil {
		b.p.Warnings = append(b.p.Warnings, fmt.Sprintf("%s cannot be given the %d keys of %s that do not hold numbers: %.60q",
			place, len(lost), source.label, lost[:min(len(lost), 10)]))
	}
	return copied, err
}
