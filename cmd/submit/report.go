package main

import (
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
	"outcore/internal/exec"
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

// report prints what a job that is done has made.
func (a *app) report(record job.Record, took time.Duration) error {
	all := results(record)
	document := struct {
		Job     string      `json:"job,omitempty"`
		Seconds float64     `json:"seconds"`
		Results []result    `json:"results"`
		Summary job.Summary `json:"summary"`
	}{record.ID, took.Seconds(), all, record.Summary}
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

// explanation is what explain prints. Its bytes are estimates, and count elements only.
type explanation struct {
	Results []result         `json:"results"`
	Stages  []explainedStage `json:"stages"`
	// Partial says that a shape depends on the data, so that more stages follow these.
	Partial    bool     `json:"partial"`
	Tasks      int64    `json:"tasks"`
	PeakMemory int64    `json:"peak_memory"`
	TaskMemory int64    `json:"task_memory"`
	Slots      int      `json:"tasks_at_once"`
	Scratch    float64  `json:"scratch_bytes"`
	Read       float64  `json:"bytes_read"`
	Written    float64  `json:"bytes_written"`
	Warnings   []string `json:"warnings,omitempty"`
}

type explainedStage struct {
	Name    string      `json:"name"`
	Tasks   int64       `json:"tasks"`
	Tile    chunk.Shape `json:"tile"`
	Device  string      `json:"device"`
	Read    float64     `json:"bytes_read"`
	Written float64     `json:"bytes_written"`
	To      string      `json:"to"`
}

func explain(p *client.Planned) explanation {
	e := explanation{
		Results: []result{}, Partial: p.Plan.Partial, PeakMemory: p.Memory, TaskMemory: int64(p.Spec.Budget), Slots: p.Slots,
		Scratch: p.Plan.Scratch(), Warnings: p.Plan.Warnings,
	}
	for i, r := range p.Results {
		e.Results = append(e.Results, newResult(p.Spec, i, r))
	}
	for _, s := range p.Plan.Stages {
		stage := explainedStage{Name: s.Name(), Tasks: s.Tasks(), Tile: s.Grid.Cell, Device: p.Devices(s), To: "scratch"}
		switch stage.Read, stage.Written = s.Traffic(); s.Role {
		case exec.Outputs:
			stage.To = e.Results[s.Index].Destination
		case exec.Reports:
			stage.To, stage.Written = "screen", 0
		case exec.Probes:
			stage.To, stage.Written = "planner", 0
		}
		e.Stages, e.Tasks, e.Read, e.Written = append(e.Stages, stage), e.Tasks+stage.Tasks, e.Read+stage.Read, e.Written+stage.Written
	}
	if err := p.Spec.Check(p.Plan); err != nil {
		e.Warnings = append(e.Warnings, "run would refuse this: "+err.Error())
	}
	return e
}

func (e explanation) String() (text string) {
	for _, r := range e.Results {
		text += "result " + r.heading() + "\n"
	}
	if e.Partial {
		text += "the result's shape depends on the data; more stages are planned after these\n"
	}
	stages := table{{"STAGE", "DOES", "TASKS", "TILE", "DEVICE", "READS", "WRITES", "TO"}}
	for i, s := range e.Stages {
		stages = append(stages, []any{i + 1, s.Name, s.Tasks, s.Tile, s.Device, client.Bytes(s.Read), client.Bytes(s.Written), s.To})
	}
	text += "\n" + stages.String() + "\n" + table{
		{"tasks", fmt.Sprintf("%d, %d at once", e.Tasks, e.Slots)},
		{"peak memory", fmt.Sprintf("at most %s a process, %s a task", client.Bytes(e.PeakMemory), client.Bytes(e.TaskMemory))},
		{"scratch disk", client.Bytes(e.Scratch)},
		{"bytes read", client.Bytes(e.Read)},
		{"bytes written", client.Bytes(e.Written)},
	}.String()
	for _, warning := range e.Warnings {
		text += "warning: " + warning + "\n"
	}
	return text
}
