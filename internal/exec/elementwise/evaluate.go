package elementwise

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// stripElements is how many elements go through all steps at a time.
const stripElements = 4096

func (f *fused) Read(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case domainError:
			err = cause
		default:
			panic(cause)
		}
	}()
	bytes := f.sharing.Bytes
	for _, x := range n.Inputs {
		bytes += x.Size()
	}
	for r, dst := range t.Pieces(n, r, dst, bytes) {
		if err := f.readPiece(t, n, r, dst); err != nil {
			return err
		}
	}
	return nil
}

func (f *fused) readPiece(t *exec.Task, n *exec.Node, r chunk.Region, dst strided.Array) error {
	forget, err := t.Preload(f.sharing, n, r)
	defer forget()
	inputs := make([]strided.Array, len(n.Inputs))
	for i := 0; i < len(inputs) && err == nil; i++ {
		inputs[i], err = t.View(n.Inputs[i], broadcastRegion(n.Inputs[i], r))
		inputs[i] = inputs[i].Broadcast(r.Shape())
	}
	if err == nil {
		f.compute(t.Registers(f.sizes, min(stripElements, dst.Len())), inputs, dst)
	}
	return err
}

func (f *fused) compute(registers [][]byte, inputs []strided.Array, dst strided.Array) {
	shape, values, args := dst.Shape(), make([][]byte, len(registers)), make([][]byte, 3)
	uniform := make([]bool, len(inputs))
	for i, input := range inputs {
		if low, high := input.Extent(); high-low == input.Size {
			uniform[i] = true
			strided.Fill(strided.Dense(registers[i], input.Size, chunk.Shape{int64(len(registers[i])) / input.Size}), input.Data[low:high])
		}
	}
	for strip := range strided.Cells(shape, strided.Fit(shape, nil, stripElements)) {
		places := dst.Box(strip)
		count := places.Len()
		for i, register := range registers {
			if values[i] = register[:count*f.sizes[i]]; i >= len(inputs) || uniform[i] {
				continue
			}
			src := inputs[i].Box(strip)
			if elements, dense := src.Bytes(); dense {
				values[i] = elements
			} else {
				strided.Copy(strided.Dense(values[i], src.Size, strip.Shape()), src)
			}
		}
		results, dense := places.Bytes()
		for i, s := range f.steps {
			for j, arg := range s.args {
				args[j] = values[arg]
			}
			if i == len(f.steps)-1 && dense {
				values[s.result] = results
			}
			s.kernel.run(values[s.result], args)
		}
		if !dense {
			strided.Copy(places, strided.Dense(values[f.steps[len(f.steps)-1].result], dst.Size, strip.Shape()))
		}
	}
}
