// Package inmemory is for the tests of nodes: it evaluates them in one goroutine, with inputs and spills in memory, and
// counts what they move.
package inmemory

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
)

// Job is one plan. Its nodes are made with Builder, and one of them is then evaluated.
type Job struct {
	Builder *exec.Builder
	// Read and Spilled are the bytes read from inputs and written to spills.
	Read, Spilled int64

	inputs map[string]naive.Tensor
	spills map[[2]int64][]byte
}

// New returns a job whose tasks have a budget.
func New(budget exec.Budget) *Job {
	return &Job{Builder: exec.NewBuilder(budget), inputs: map[string]naive.Tensor{}, spills: map[[2]int64][]byte{}}
}

// Input returns a node that reads a tensor as if from a file.
func (j *Job) Input(x naive.Tensor) *exec.Node {
	name := fmt.Sprint("input", len(j.inputs))
	j.inputs[name] = x
	return j.Builder.Input(name, exec.Layout{DType: x.DType, Shape: x.Shape})
}

// Evaluate returns all of a node's elements.
func (j *Job) Evaluate(t testing.TB, x *exec.Node) naive.Tensor {
	t.Helper()
	output, err := j.Builder.Output(exec.Target{Node: x})
	require.NoError(t, err)
	j.Builder.Append([]*exec.Stage{output})
	plan := j.Builder.Plan(false)
	result := naive.Tensor{DType: x.DType, Shape: x.Shape, Data: make([]byte, x.Bytes())}
	memory := bytes.Repeat([]byte{0xa5}, int(j.Builder.Budget))
	for _, s := range plan.Stages {
		for task := range s.Tasks() {
			tile, err := plan.Run(context.Background(), s, task, memory, j, &exec.Offload{})
			require.NoError(t, err)
			if s.Role == exec.Spills {
				j.spills[[2]int64{int64(s.ID), task}] = slices.Clone(tile.Data)
				j.Spilled += int64(len(tile.Data))
			} else {
				strided.Copy(result.Array().Box(s.Box(task)), tile)
			}
		}
	}
	return result
}

// ReadInput implements exec.IO.
func (j *Job) ReadInput(name string, r chunk.Region, dst strided.Array) error {
	j.Read += dst.Len() * dst.Size
	strided.Copy(dst, j.inputs[name].Array().Box(r))
	return nil
}

// ReadSpill implements exec.IO.
func (j *Job) ReadSpill(stage int, parts []exec.Part) error {
	for _, part := range parts {
		part.From.Data = j.spills[[2]int64{int64(stage), part.Piece}]
		strided.Copy(part.To, part.From)
	}
	return nil
}
