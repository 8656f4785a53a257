package main

import (
	"encoding/json"
	"fmt"

	"outcore/chunk"
	"outcore/internal/cluster/client"
	"outcore/internal/exec"
	"outcore/internal/plan"
)

// explanation is what explain prints. Its bytes are estimates.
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

	// With --verbose:
	Passes     []exec.Note     `json:"passes,omitempty"`
	MorePasses int             `json:"passes_left_out,omitempty"`
	Graph      json.RawMessage `json:"graph,omitempty"`
	verbose    bool
}

type explainedStage struct {
	Name    string      `json:"name"`
	Tasks   int64       `json:"tasks"`
	Tile    chunk.Shape `json:"tile"`
	Device  string      `json:"device"`
	Read    float64     `json:"bytes_read"`
	Written float64     `json:"bytes_written"`
	To      string      `json:"to"`
	// ScanOf is the number of an earlier stage whose tasks compute this one's tiles too, or 0.
	ScanOf int `json:"in_scan_of,omitempty"`
}

func explain(p *client.Planned, verbose bool) explanation {
	e := explanation{
		Results: []result{}, Partial: p.Plan.Partial, PeakMemory: p.Memory, TaskMemory: int64(p.Spec.Budget), Slots: p.Slots,
		Scratch: p.Plan.Scratch(), Warnings: p.Warnings,
	}
	if e.verbose = verbose; verbose {
		e.Passes, e.MorePasses, e.Graph = p.Plan.Notes, p.Plan.MoreNotes, p.Plan.Graph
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
		if s.Leader() != s {
			stage.ScanOf = s.Leader().ID + 1
		} else {
			e.Tasks += stage.Tasks
		}
		e.Stages, e.Read, e.Written = append(e.Stages, stage), e.Read+stage.Read, e.Written+stage.Written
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
		read := client.Bytes(s.Read)
		if s.ScanOf > 0 {
			read = fmt.Sprint("with ", s.ScanOf)
		}
		stages = append(stages, []any{i + 1, s.Name, s.Tasks, s.Tile, s.Device, read, client.Bytes(s.Written), s.To})
	}
	text += "\n" + stages.String() + "\n" + table{
		{"tasks", fmt.Sprintf("%d, %d at once", e.Tasks, e.Slots)},
		{"peak memory", fmt.Sprintf("at most %s a process, %s a task", client.Bytes(e.PeakMemory), client.Bytes(e.TaskMemory))},
		{"scratch disk", client.Bytes(e.Scratch)},
		{"bytes read", client.Bytes(e.Read)},
		{"bytes written", client.Bytes(e.Written)},
	}.String()
	if e.verbose {
		text += "\n" + e.passes()
	}
	for _, warning := range e.Warnings {
		text += "warning: " + warning + "\n"
	}
	return text
}

// passes lists what each pass did or declined, in the order of the passes.
func (e explanation) passes() string {
	rows := table{{"PASS", "OUTCOME", "WHY"}}
	for _, name := range plan.AllPasses() {
		before := len(rows)
		for _, note := range e.Passes {
			if note.Pass == name && note.Applied {
				rows = append(rows, []any{name, "applied", note.Text})
			} else if note.Pass == name {
				rows = append(rows, []any{name, "declined", note.Text})
			}
		}
		if len(rows) == before {
			rows = append(rows, []any{name, "idle", "it finds nothing to work on"})
		}
	}
	if e.MorePasses > 0 {
		return fmt.Sprintf("%vand %d more decisions\n", rows, e.MorePasses)
	}
	return rows.String()
}
