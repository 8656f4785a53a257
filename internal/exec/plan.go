package exec

import (
	"encoding/json"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Plan is a job's stages, each after those that it reads.
type Plan struct {
	Budget Budget
	Stages []*Stage
	// Partial says that the last stages compute facts, with which the plan is to be built again. The longer plan starts
	// with the same stages.
	Partial  bool
	Warnings []string
	// Notes say what the planner's passes did and declined. MoreNotes counts those that were left out for their number.
	Notes     []Note
	MoreNotes int
	// Graph is the JSON form of the logical graph, if that was asked for.
	Graph json.RawMessage
}

// Note is a decision of one of the planner's passes.
type Note struct {
	Pass    string `json:"pass"`
	Applied bool   `json:"applied"`
	Text    string `json:"text"`
}

// maxNotes is the most notes of one pass.
const maxNotes = 20

// unplanned is the ID of a stage that is in no plan yet.
const unplanned = -1

func (b *Builder) newStage(role Role, x *Node, tile chunk.Shape) *Stage {
	b.stages++
	return &Stage{ID: unplanned, Role: role, Node: x, Grid: chunk.Grid{Shape: x.Shape, Cell: tile}, budget: b.Budget}
}

// Probe returns the stage that computes the job's next fact: the value of a node with one element of eight bytes.
func (b *Builder) Probe(x *Node) *Stage {
	stage := b.newStage(Probes, x, strided.Ones(x.Rank()))
	stage.Index = b.probes
	b.probes++
	return stage
}

// Pending returns some stages, and those that they read or share a scan with, as far as they are not in the plan yet.
// Each comes after those that it reads, and the stages of a scan are neighbours.
func Pending(last []*Stage) (stages []*Stage) {
	seen := map[*Stage]bool{}
	var visit func(s *Stage)
	visit = func(s *Stage) {
		if s = s.Leader(); seen[s] || s.ID != unplanned {
			return
		}
		seen[s] = true
		for _, member := range s.Together() {
			for _, read := range member.spills() {
				visit(read)
			}
		}
		stages = append(stages, s.Together()...)
	}
	for _, s := range last {
		visit(s)
	}
	return stages
}

// Append adds some stages to the plan, after all that they need, and returns those that are new.
func (b *Builder) Append(last []*Stage) []*Stage {
	stages := Pending(last)
	for _, s := range stages {
		s.ID = len(b.plan.Stages)
		b.plan.Stages = append(b.plan.Stages, s)
		for _, read := range s.spills() {
			s.After = append(s.After, read.ID)
		}
	}
	return stages
}

// Plan returns the stages so far. It holds nothing else of the builder, which is not used again.
func (b *Builder) Plan(partial bool) *Plan {
	plan := b.plan
	plan.Partial = partial
	return &plan
}

// Stages returns the number of stages that have been made, whether or not the plan needs them.
func (b *Builder) Stages() int { return b.stages }
