package elementwise

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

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
	for r, dst := range t.Pieces(n, r, dst, f.bufferBytes(n)) {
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
		f.compute(t, inputs, dst)
	}
	return err
}

// compute runs all the steps on one strip after another. The inputs have dst's shape.
func (f *fused) compute(t *exec.Task, inputs []strided.Array, dst strided.Array) {
	strips := newStrips(append(inputs, dst), f.stripElements())
	sources, results := strips.operands[:len(inputs)], &strips.operands[len(inputs)]
	registers := t.Registers(f.sizes, strips.longest())
	values, args := make([][]byte, len(registers)), make([][]byte, 3)
	for i := range sources {
		sources[i].abridged = sources[i].isUniform() && f.takesConstant(i)
	}
	last := f.steps[len(f.steps)-1]
	for count := range strips.all {
		for i := range sources {
			values[i] = sources[i].read(registers[i], count)
		}
		for i, s := range f.steps {
			for j, arg := range s.args {
				args[j] = values[arg]
			}
			values[s.result] = registers[s.result][:count*f.sizes[s.result]]
			if i == len(f.steps)-1 && results.dense {
				values[s.result] = results.inPlace(count)
			}
			s.kernel.run(values[s.result], args)
		}
		if !results.dense {
			strided.Copy(results.strip, results.packed(values[last.result]))
		}
	}
}

// stripElements returns how many elements go through all steps at a time: few enough that what a step writes is still
// in the first-level cache when the next reads it, and enough that calling a kernel costs little beside running it.
func (f *fused) stripElements() int64 { return stripBytes / slices.Max(f.sizes) }

// stripBytes is the size of a strip of the widest type in a chain.
const stripBytes = 8 << 10

// takesConstant reports whether every step that reads an input takes it abridged.
func (f *fused) takesConstant(input int) bool {
	return !slices.ContainsFunc(f.steps, func(s step) bool { return !s.kernel.takesConstants && slices.Contains(s.args, input) })
}
