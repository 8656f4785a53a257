// Package small computes values that read no input and take little memory, in the calling goroutine. That takes a
// fraction of a millisecond, where a job takes tens. The planner and the kernels are those of any job.
package small

import (
	"context"
	"slices"
	"sync"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/expr"
	"outcore/internal/plan"
)

const (
	budget exec.Budget = 2 << 20
	// maxBytes bounds the elements of all the nodes together, and so the time, and maxScratch the spills.
	maxBytes, maxScratch = 2 << 20, 4 << 20
	maxNodes             = 1024
)

// arena is the memory of the one evaluation that runs at a time.
var arena struct {
	sync.Mutex
	memory []byte
}

// Evaluate returns the elements of each root in C order, or nil if the roots need a job.
func Evaluate(ctx context.Context, roots []*expr.Node) (elements [][]byte, err error) {
	defer fault.Contain(&err)
	nodes := expr.Reachable(roots, nil)
	if !fits(nodes, roots) {
		return nil, nil
	}
	arena.Lock()
	defer arena.Unlock()
	p, refusal := compile(nodes, roots)
	if refusal != nil || p.Scratch() > maxScratch {
		return nil, nil // a job has more room, and else gives the cause
	}
	if arena.memory == nil {
		arena.memory = make([]byte, budget)
	}
	for _, root := range roots {
		elements = append(elements, make([]byte, root.Bytes()))
	}
	kept := spills{}
	for _, stage := range p.Stages {
		for task := range stage.Tasks() {
			tile, err := p.Run(ctx, stage, task, arena.memory, kept, &exec.Offload{})
			if err != nil {
				return nil, err
			}
			if stage.Role == exec.Spills {
				kept[piece{stage.ID, task}] = slices.Clone(tile.Data)
			} else {
				strided.Copy(strided.Dense(elements[stage.Index], stage.Node.Size(), stage.Node.Shape).Box(stage.Box(task)), tile)
			}
		}
	}
	return elements, nil
}

func fits(nodes, roots []*expr.Node) bool {
	room := int64(maxBytes)
	for _, n := range slices.Concat(nodes, roots) {
		if _, reads := n.Op.(expr.Input); reads || n.Bytes() > room {
			return false
		}
		room -= n.Bytes()
	}
	return len(nodes) <= maxNodes
}

// compile plans a copy of the nodes, since the planner adds to their graph.
func compile(nodes, roots []*expr.Node) (_ *exec.Plan, err error) {
	defer expr.Catch(&err)
	g, copies := expr.NewGraph(), map[*expr.Node]*expr.Node{}
	for _, n := range nodes {
		inputs := make([]*expr.Node, len(n.Inputs))
		for i, x := range n.Inputs {
			inputs[i] = copies[x]
		}
		copies[n] = g.Named(n.Label, n.Op, inputs...)
	}
	targets := make([]plan.Target, len(roots))
	for i, root := range roots {
		targets[i].Node = copies[root.Bare()]
	}
	planner, err := plan.New(g, plan.Config{Budget: budget})
	if err != nil {
		return nil, err
	}
	return planner.Finish(targets)
}

type piece struct {
	stage int
	task  int64
}

// spills is the exec.IO of a plan without inputs.
type spills map[piece][]byte

func (spills) ReadInput(string, chunk.Region, strided.Array) error {
	panic("a small plan has no inputs")
}

func (s spills) ReadSpill(stage int, parts []exec.Part) error {
	for _, part := range parts {
		part.From.Data = s[piece{stage, part.Piece}]
		strided.Copy(part.To, part.From)
	}
	return nil
}
