package client

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"outcore/internal/cluster/job"
	"outcore/internal/exec"
	"outcore/internal/format"
	"outcore/ops"
)

// attributeBytes is the most that a job's record holds of its sources' attributes.
const attributeBytes = 256 << 10

// trimDescriptions keeps what the sources' files say of them only if an output can take it, and as far as it fits.
func (p *Planned) trimDescriptions() {
	wanted := slices.ContainsFunc(p.Spec.Outputs, func(o job.Output) bool { return o.File != nil && o.File.Chunked() })
	for _, name := range slices.Sorted(maps.Keys(p.Spec.Inputs)) {
		input := p.Spec.Inputs[name]
		if !wanted {
			input.Description = format.Description{}
		} else if dropped := trim(input.Description, attributeBytes/len(p.Spec.Inputs)); len(dropped) > 0 {
			p.Warnings = append(p.Warnings, fmt.Sprintf("no output gets the largest attributes of %s, as a job carries at most %s of them: %.40q",
				input.Label, Bytes(int64(attributeBytes)), dropped[:min(len(dropped), 5)]))
		}
		p.Spec.Inputs[name] = input
	}
}

// trim drops the largest attributes until the rest fit in some bytes, and returns their names.
func trim(d format.Description, room int) (dropped []string) {
	size := func(name string) int { return len(name) + len(d.Attributes[name]) }
	for _, name := range slices.SortedFunc(maps.Keys(d.Attributes), func(a, b string) int { return cmp.Or(size(a)-size(b), cmp.Compare(a, b)) }) {
		if room -= size(name); room < 0 {
			dropped = append(dropped, name)
			delete(d.Attributes, name)
		}
	}
	return dropped
}

// addDecoded adds an input that reads another's files in another way, if the name is that of one: it decodes each file of
// a pattern as it is read, or leaves packed what their format would decode.
func (p *Planned) addDecoded(ctx context.Context, name string) (*exec.Layout, error) {
	for pattern, input := range p.Spec.Inputs {
		if input.File == nil {
			continue
		}
		address := *input.File
		switch {
		case name == exec.DecodedName(pattern):
			address.Decode = true
		case name == exec.PackedName(pattern) && address.Decodes():
			address.Packed = true
		default:
			continue
		}
		other, err := openInput(ctx, input.Label, address)
		p.Spec.Inputs[name] = other
		return &other.Layout, err
	}
	return nil, nil
}

// wholePlan returns the plan that a job has come to once its data has been seen, or an empty one if that fails.
func wholePlan(r *job.Record) *exec.Plan {
	plan, _, err := ops.Compile(r.Spec.Request(r.Facts))
	if err != nil {
		return &exec.Plan{}
	}
	return plan
}

// Warnings returns those of the whole plan of a job that has ended.
func Warnings(r job.Record) []string { return wholePlan(&r).Warnings }
