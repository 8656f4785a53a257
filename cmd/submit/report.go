package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"outcore/chunk"
	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
	"outcore/internal/display/pretty"
	"outcore/ops"
)

// result is an output or a printed value, as --json shows it.
type result struct {
	Name        string      `json:"name,omitempty"`
	Destination string      `json:"destination,omitempty"`
	DType       chunk.DType `json:"dtype,omitempty"`
	Shape       chunk.Shape `json:"shape"`
	Text        string      `json:"text,omitempty"`
	// Values are nested lists of all the elements, if there are few. What JSON has no number for is a string.
	Values any `json:"values,omitempty"`
}

func newResult(spec job.Spec, i int, r ops.Result) result {
	described := result{Name: r.Name, DType: r.DType, Shape: r.Shape, Text: r.Text}
	if i < len(spec.Outputs) {
		described.Destination = spec.Outputs[i].String()
	}
	return described
}

func (r result) heading() string {
	heading := fmt.Sprintf("shape=%v dtype=%v", r.Shape, r.DType)
	if r.DType == 0 {
		heading = r.Text
	}
	return strings.TrimPrefix(r.Name+": "+heading, ": ")
}

func results(record job.Record) []result {
	all := []result{}
	for i, r := range record.Results {
		described := newResult(record.Spec, i, r.Result)
		if described.Destination == "" && r.DType != 0 {
			if described.Text = pretty.Tensor(r.DType, r.Shape, r.Edge, r.Elements); r.Edge == 0 && (r.Shape.Size() > 0 || len(r.Shape) == 1) {
				described.Values = nest(r.Shape, pretty.Scalars(r.DType, r.Elements))
			}
		}
		all = append(all, described)
	}
	return all
}

func nest(shape chunk.Shape, texts []string) any {
	if len(shape) == 0 {
		if literal := strings.ToLower(texts[0]); json.Valid([]byte(literal)) {
			return json.RawMessage(literal)
		}
		return texts[0]
	}
	items := make([]any, shape[0])
	for i := range items {
		items[i] = nest(shape[1:], texts[int64(i)*shape[1:].Size():])
	}
	return items
}

// warn gives the user each warning that it has not given yet.
func (a *app) warn(warnings []string) {
	for _, warning := range warnings {
		if !slices.Contains(a.warnings, warning) {
			a.warnings = append(a.warnings, warning)
			a.say("warning: " + warning)
		}
	}
}

// warnOf gives the warnings of a job that is done, unless this command submitted it and its plan was whole by then.
func (a *app) warnOf(record job.Record) {
	if record.ID != "" && (record.ID != a.submitted || len(record.Facts) > 0) {
		a.warn(client.Warnings(record))
	}
}

// submit submits a job, and gives its warnings.
func (a *app) submit(ctx context.Context, request client.Request, detach bool) (*client.Job, error) {
	j, err := a.session.Submit(ctx, request, detach)
	if err == nil {
		a.submitted = j.ID
		a.warn(j.Warnings)
	}
	return j, err
}

// report prints what a job that is done has made.
func (a *app) report(record job.Record, took time.Duration) error {
	all := results(record)
	a.warnOf(record)
	document := struct {
		Job      string      `json:"job,omitempty"`
		Seconds  float64     `json:"seconds"`
		Results  []result    `json:"results"`
		Summary  job.Summary `json:"summary"`
		Warnings []string    `json:"warnings,omitempty"`
	}{record.ID, took.Seconds(), all, record.Summary, a.warnings}
	return a.print(document, func() (text string) {
		for _, r := range all {
			switch {
			case r.Destination != "":
				a.say(fmt.Sprintf("wrote %s: %s", r.Destination, r.heading()))
			case r.DType == 0:
				text += r.heading() + "\n"
			default:
				text += r.heading() + "\n" + r.Text + "\n"
			}
		}
		if record.Summary.Tasks > 0 && (len(record.Spec.Outputs) > 0 || took > time.Second || record.Summary.Devices["cpu"] < record.Summary.Tasks) {
			a.say(fmt.Sprintf("%.2f s; %s", took.Seconds(), summarize(record.Summary)))
		}
		return text
	})
}

func summarize(s job.Summary) string {
	var devices []string
	for _, device := range slices.Sorted(maps.Keys(s.Devices)) {
		devices = append(devices, fmt.Sprintf("%d on %s", s.Devices[device], device))
	}
	text := fmt.Sprintf("read %s, wrote %s", client.Bytes(s.Read), client.Bytes(s.Written))
	if len(s.Workers) > 1 {
		text += fmt.Sprintf(", moved %s between %d workers", client.Bytes(s.Moved), len(s.Workers))
	}
	return strings.TrimSuffix(text+"; tasks: "+strings.Join(devices, ", "), "; tasks: ")
}
