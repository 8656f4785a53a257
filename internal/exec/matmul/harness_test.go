package matmul_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
	"outcore/ops"
)

// tensor has its elements in C order, though it may claim to be kept in another.
type tensor struct {
	exec.Layout
	data []byte
}

func tensorOf(d chunk.DType, shape chunk.Shape, values []complex128) tensor {
	x := tensor{exec.Layout{DType: d, Shape: shape}, make([]byte, shape.Size()*d.Size())}
	convert.Cast(d, chunk.Complex128)(x.data, strided.BytesOf(values))
	return x
}

// randomTensor returns small integers, whose products are exact in any order.
func randomTensor(rng *rand.Rand, d chunk.DType, shape ...int64) tensor {
	values, lowest := make([]complex128, chunk.Shape(shape).Size()), -3
	if d.Kind() == chunk.Unsigned {
		lowest = 0
	}
	for i := range values {
		values[i] = complex(float64(lowest+rng.IntN(7)), float64(rng.IntN(3)-1))
	}
	return tensorOf(d, shape, values)
}

func (x tensor) array() strided.Array { return strided.Dense(x.data, x.DType.Size(), x.Shape) }
func (x tensor) values() []complex128 {
	return convert.From[complex128](chunk.Complex128, x.DType, x.data)
}

// job runs programs in one goroutine, with inputs and spills in memory, and counts the bytes of both.
type job struct {
	budget          exec.Budget
	inputs          map[string]tensor
	float32Products bool

	spills        map[[2]int64][]byte
	read, spilled int64
	// backwards counts the reads whose destination does not have its axes in the input's order.
	backwards int
}

func (j *job) ReadInput(name string, r chunk.Region, dst strided.Array) error {
	j.read += dst.Len() * dst.Size
	if _, dense := dst.Bytes(); !dense {
		j.backwards++
	}
	strided.Copy(dst, j.inputs[name].array().Box(r))
	return nil
}

func (j *job) ReadSpill(stage int, parts []exec.Part) error {
	for _, part := range parts {
		part.From.Data = j.spills[[2]int64{int64(stage), part.Piece}]
		strided.Copy(part.To, part.From)
	}
	return nil
}

func (j *job) plan(t *testing.T, program string) *exec.Plan {
	t.Helper()
	request := ops.Request{
		Program: program, Budget: j.budget, Inputs: map[string]exec.Layout{}, Outputs: []ops.Output{{}}, Float32Products: j.float32Products,
	}
	for name, x := range j.inputs {
		request.Inputs[name] = x.Layout
	}
	plan, _, err := ops.Compile(request)
	require.NoError(t, err, program)
	return plan
}

func (j *job) run(t *testing.T, program string) (result tensor) {
	t.Helper()
	plan, memory := j.plan(t, program), slices.Repeat([]byte{0xff}, int(j.budget))
	j.spills, j.read, j.spilled, j.backwards = map[[2]int64][]byte{}, 0, 0, 0
	for _, s := range plan.Stages {
		if s.Role == exec.Outputs {
			result = tensor{exec.Layout{DType: s.Node.DType, Shape: s.Node.Shape}, make([]byte, s.Node.Bytes())}
		}
		for task := range s.Tasks() {
			tile, err := plan.Run(t.Context(), s, task, memory, j, &exec.Offload{})
			require.NoError(t, err, program)
			if s.Role == exec.Outputs {
				strided.Copy(result.array().Box(s.Box(task)), tile)
			} else {
				j.spills[[2]int64{int64(s.ID), task}] = slices.Clone(tile.Data)
				j.spilled += int64(len(tile.Data))
			}
		}
	}
	return result
}

// define makes an input of a program's result.
func (j *job) define(t *testing.T, name, program string) { j.inputs[name] = j.run(t, program) }
