package report

import (
	"encoding/json"

	"outcore/chunk"
	"outcore/internal/cluster/client"
	"outcore/internal/exec"
)

// Explanation is what a run would do and need. Its bytes are estimates.
type Explanation struct {
	Results []Result       `json:"results"`
	Stages  []PlannedStage `json:"stages"`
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
}

// PlannedStage is one stage of an Explanation.
type PlannedStage struct {
	Name    string      `json:"name"`
	Tasks   int64       `json:"tasks"`
	Tile    chunk.Shape `json:"tile"`
	Device  string      `json:"device"`
	Read    float64     `json:"bytes_read"`
	Written float64     `json:"bytes_written"`
	To      string      `json:"to"`
	// DeviceReason says why it has its device, if it has work for a card.
	DeviceReason string `json:"device_reason,omitempty"`
	// ScanOf is the number of an earlier stage whose tasks compute this one's tiles too, or 0.
	ScanOf int `json:"in_scan_of,omitempty"`
}

// Explain describes a plan, and if verbose what the planner decided.
func Explain(p *client.Planned, verbose bool) Explanation {
	e := Explanation{
		Results: []Result{}, Partial: p.Plan.Partial, PeakMemory: p.Memory, TaskMemory: int64(p.Spec.Budget), Slots: p.Slots,
		Scratch: p.Plan.Scratch(), Warnings: p.Warnings,
	}
	if verbose {
		e.Passes, e.MorePasses, e.Graph = p.Plan.Notes, p.Plan.MoreNotes, p.Plan.Graph
	}
	for i, r := range p.Results {
		e.Results = append(e.Results, newResult(p.Spec, i, r))
	}
	for _, s := range p.Plan.Stages {
		stage := PlannedStage{Name: s.Name(), Tasks: s.Tasks(), Tile: s.Grid.Cell, To: "scratch"}
		stage.Device, stage.DeviceReason = p.Devices(s)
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
