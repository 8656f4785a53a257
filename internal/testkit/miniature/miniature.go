// Package miniature is for tests: it runs programs in one goroutine, with inputs and spills in memory, and counts what they
// move. With a tiny budget, small tensors take the plans that huge ones do.
package miniature

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

// Runner runs one job.
type Runner struct {
	Budget exec.Budget
	Inputs map[string]naive.Tensor
	// Cells are the chunk shapes that inputs claim to have, and Packed says that those are compressed.
	Cells   map[string]chunk.Shape
	Packed  bool
	Offload exec.Offload

	// Plan is the last plan, and Results has a tensor for each of its outputs or reports.
	Plan    *exec.Plan
	Results []naive.Tensor
	// InputBytes and SpillBytes are the elements that were read, and Moved all the bytes that reading those took.
	InputBytes, SpillBytes, Moved int64
	// Spilled is the bytes written to spills.
	Spilled int64
	// Unpacks counts the parts of packed inputs that a task's cache did not hold.
	Unpacks int64

	spills map[[2]int64][]byte
	cache  []part // oldest first
	bounce []byte
}

type part struct {
	input string
	cell  int64
}

// counted counts the bytes that are read of a file.
type counted struct {
	file  *bytes.Reader
	bytes *int64
}

func (c counted) ReadAt(p []byte, offset int64) (int, error) {
	*c.bytes += int64(len(p))
	return c.file.ReadAt(p, offset)
}

// ReadInput implements exec.IO.
func (m *Runner) ReadInput(name string, r chunk.Region, dst strided.Array) error {
	x := m.Inputs[name]
	m.InputBytes += dst.Len() * dst.Size
	cell := m.Cells[name]
	if cell == nil {
		return strided.Read(counted{bytes.NewReader(x.Data), &m.Moved}, dst, x.Array().Box(r), m.bounce)
	}
	m.Moved += dst.Len() * dst.Size
	room := max(int(int64(m.Budget)*2/3/(cell.Size()*dst.Size)), 1)
	for o := range (chunk.Grid{Shape: x.Shape, Cell: cell}).Overlaps(r) {
		if p := (part{name, o.Cell}); m.Packed && !slices.Contains(m.cache, p) {
			m.cache, m.Unpacks = append(m.cache[max(len(m.cache)+1-min(room, 256), 0):], p), m.Unpacks+1
		}
	}
	strided.Copy(dst, x.Array().Box(r))
	return nil
}

// ReadSpill implements exec.IO.
func (m *Runner) ReadSpill(stage int, parts []exec.Part) error {
	for _, p := range parts {
		m.SpillBytes += p.To.Len() * p.To.Size
		piece := counted{bytes.NewReader(m.spills[[2]int64{int64(stage), p.Piece}]), &m.Moved}
		if err := strided.Read(piece, p.To, p.From, m.bounce); err != nil {
			return err
		}
	}
	return nil
}

// Layout returns how an input claims to be kept.
func (m *Runner) Layout(name string) exec.Layout {
	return exec.Layout{DType: m.Inputs[name].DType, Shape: m.Inputs[name].Shape, Cell: m.Cells[name], Packed: m.Packed}
}

// Request returns the request of a program on the runner's inputs.
func (m *Runner) Request(program string, outputs ...ops.Output) ops.Request {
	request := ops.Request{Program: program, Budget: m.Budget, Inputs: map[string]exec.Layout{}, Outputs: outputs}
	for name := range m.Inputs {
		request.Inputs[name] = m.Layout(name)
	}
	return request
}

// Run returns the elements of the first result of a request: all, or those that are reported.
func (m *Runner) Run(request ops.Request) (result naive.Tensor, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Sprintf("%v\nin %.2000s", cause, request.Program))
		}
	}()
	for done, partial := 0, true; partial; done, partial = len(m.Plan.Stages), m.Plan.Partial {
		if m.Plan, _, err = ops.Compile(request); err != nil {
			return result, err
		}
		facts, err := m.runStages(m.Plan.Stages[done:])
		if err != nil {
			return result, err
		}
		request.Facts = append(request.Facts, facts...)
	}
	return m.Results[0], nil
}

var bounces = sync.Pool{New: func() any { return new([strided.BounceBytes]byte) }}

func (m *Runner) runStages(stages []*exec.Stage) (facts []int64, err error) {
	bounce := bounces.Get().(*[strided.BounceBytes]byte)
	defer bounces.Put(bounce)
	if m.bounce = bounce[:]; m.spills == nil {
		m.spills = map[[2]int64][]byte{}
	}
	memory := slices.Repeat([]byte{0xa5}, int(m.Budget))
	for _, s := range stages {
		if s.Role == exec.Reports || s.Role == exec.Outputs {
			m.Results = append(m.Results, make([]naive.Tensor, max(s.Index+1-len(m.Results), 0))...)
			m.Results[s.Index] = naive.Tensor{DType: s.Node.DType, Shape: s.Node.Shape, Data: make([]byte, s.Node.Bytes())}
		}
	}
	for _, leader := range stages {
		for task := int64(0); task < leader.Tasks() && leader.Leader() == leader; task++ {
			m.cache = nil
			err := m.Plan.RunTogether(context.Background(), leader, task, memory, m, &m.Offload, func(s *exec.Stage, tile strided.Array) error {
				switch s.Role {
				case exec.Spills:
					m.spills[[2]int64{int64(s.ID), task}] = slices.Clone(tile.Data)
					m.Spilled += int64(len(tile.Data))
				case exec.Probes:
					facts = append(facts, strided.As[int64](tile.Data)[0])
				default:
					strided.Copy(m.Results[s.Index].Array().Box(s.Box(task)), tile)
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return facts, nil
}

// Evaluate returns the whole result of a program that has no inputs.
func Evaluate(t *testing.T, budget exec.Budget, program string) naive.Tensor {
	t.Helper()
	m := &Runner{Budget: budget}
	result, err := m.Run(m.Request(program, ops.Output{}))
	require.NoError(t, err, program)
	return result
}

// RequireWholeChunks checks that a stage's tiles hold whole chunks.
func RequireWholeChunks(t *testing.T, s *exec.Stage) {
	for axis, n := range s.Chunk {
		require.True(t, s.Grid.Cell[axis]%n == 0 || s.Grid.Cell[axis] >= s.Grid.Shape[axis], "tile %v, chunk %v", s.Grid.Cell, s.Chunk)
	}
}
