package ops_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/testkit/naive"
	"outcore/ops"
)

// memory runs plans in one goroutine, with inputs and spills in memory, and counts what they move.
type memory struct {
	budget  exec.Budget
	inputs  map[string]naive.Tensor
	cells   map[string]chunk.Shape // the chunk shapes that inputs claim to have
	packed  bool
	offload exec.Offload

	plan          *exec.Plan
	spills        map[[2]int64][]byte
	bounce        []byte
	read, spilled int64
}

func (m *memory) ReadInput(name string, r chunk.Region, dst strided.Array) error {
	m.read += dst.Len() * dst.Size
	src := m.inputs[name].Array().Box(r)
	return strided.Read(bytes.NewReader(src.Data), dst, src, m.bounce)
}

func (m *memory) ReadSpill(stage int, parts []exec.Part) error {
	for _, part := range parts {
		if err := strided.Read(bytes.NewReader(m.spills[[2]int64{int64(stage), part.Piece}]), part.To, part.From, m.bounce); err != nil {
			return err
		}
	}
	return nil
}

func (m *memory) request(program string, outputs ...ops.Output) ops.Request {
	request := ops.Request{Program: program, Budget: m.budget, Inputs: map[string]exec.Layout{}, Outputs: outputs}
	for name, x := range m.inputs {
		request.Inputs[name] = exec.Layout{DType: x.DType, Shape: x.Shape, Cell: m.cells[name], Packed: m.packed}
	}
	return request
}

var bounce = make([]byte, strided.BounceBytes)

// run returns the elements of the first result of a request: all, or those that are reported.
func (m *memory) run(request ops.Request) (result naive.Tensor, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			panic(fmt.Sprintf("%v\nin %.2000s", cause, request.Program))
		}
	}()
	m.spills, m.bounce = map[[2]int64][]byte{}, bounce
	arena := slices.Repeat([]byte{0xa5}, int(m.budget))
	for done, partial := 0, true; partial; done, partial = len(m.plan.Stages), m.plan.Partial {
		if m.plan, _, err = ops.Compile(request); err != nil {
			return result, err
		}
		for _, s := range m.plan.Stages[done:] {
			if s.Role >= exec.Reports && s.Index == 0 {
				result = naive.Tensor{DType: s.Node.DType, Shape: s.Node.Shape, Data: make([]byte, s.Node.Bytes())}
			}
			for task := range s.Tasks() {
				tile, err := m.plan.Run(context.Background(), s, task, arena, m, &m.offload)
				switch {
				case err != nil:
					return result, err
				case s.Role == exec.Spills:
					m.spills[[2]int64{int64(s.ID), task}] = slices.Clone(tile.Data)
					m.spilled += int64(len(tile.Data))
				case s.Role == exec.Probes:
					request.Facts = append(request.Facts, strided.As[int64](tile.Data)[0])
				case s.Index == 0:
					strided.Copy(result.Array().Box(s.Box(task)), tile)
				}
			}
		}
	}
	return result, nil
}

// evaluate returns the whole result of a program that has no inputs.
func evaluate(t *testing.T, budget exec.Budget, program string) naive.Tensor {
	t.Helper()
	m := &memory{budget: budget}
	result, err := m.run(m.request(program, ops.Output{}))
	require.NoError(t, err, program)
	return result
}
