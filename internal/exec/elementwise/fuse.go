// Package elementwise holds the functions that work element by element. A chain of them becomes one node, which reads
// each input once and computes all its steps on a strip of elements that stays in cache.
package elementwise

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

const (
	// A chain beyond these is cut, and reads its earlier part as an input.
	maxSteps  = 64
	maxInputs = 12
	// haloShare is how many times as thick as its halo a piece of a stencil is made, and leastHaloShare where memory is short.
	haloShare, leastHaloShare = 8, 4
	// leastThickness is what suits a thin halo: thicker pieces would leave the cache.
	leastThickness = 64
	// negligibleShare is how many times an operand must be repeated for its grain not to count.
	negligibleShare = 64
)

// term is an input, or a kernel applied to other terms. A term that is used twice is computed once.
type term struct {
	input  *exec.Node
	kernel Kernel
	args   []*term
}

// step computes one register from others. The first registers hold the inputs.
type step struct {
	kernel Kernel
	args   []int
	result int
}

type fused struct {
	root    *term
	steps   []step
	sizes   []int64 // of the elements in each register
	sharing exec.Sharing
}

// Map applies a kernel to tensors whose shapes broadcast. Its name tells it from other kernels of the same types.
func Map(b *exec.Builder, name string, k Kernel, args ...*exec.Node) *exec.Node {
	type key struct {
		name   string
		result chunk.DType
		args   [3]*exec.Node
	}
	id := key{name: name, result: k.Result}
	copy(id.args[:], args)
	return b.Once(id, func() *exec.Node { return Apply(b, name, k, args...) })
}

// Apply is Map for a caller that never asks for the same node twice. The builder does not keep the result.
func Apply(b *exec.Builder, name string, k Kernel, args ...*exec.Node) *exec.Node {
	shape := chunk.Shape{}
	for _, x := range args {
		shape = slices.Concat(strided.Ones(max(x.Rank()-len(shape), 0)), shape)
		for axis, n := range x.Shape {
			if n != 1 {
				shape[len(shape)-x.Rank()+axis] = n
			}
		}
	}
	f, inputs := compile(apply(k, args, shape))
	if len(f.steps) > maxSteps || len(inputs) > maxInputs || b.Unfused {
		f, inputs = compile(apply(k, args, nil))
	}
	return f.node(b, name, shape, inputs)
}

// Arity returns the number of the kernel's arguments.
func (k Kernel) Arity() int { return k.arity }

// Steps returns the number of functions that a node computes in one pass, which is 0 unless it is elementwise.
func Steps(x *exec.Node) int {
	if f, ok := x.Op.(*fused); ok {
		return len(f.steps)
	}
	return 0
}

// Cast returns x as another type.
func Cast(b *exec.Builder, x *exec.Node, to chunk.DType) *exec.Node {
	if x.DType == to {
		return x
	}
	return Map(b, "astype", Conversion(to, x.DType), x)
}

// Conversion returns the kernel that changes the type of elements.
func Conversion(to, from chunk.DType) Kernel {
	cast := convert.Cast(to, from)
	return Kernel{Result: to, arity: 1, run: func(dst []byte, args [][]byte) { cast(dst, args[0]) }}
}

// apply returns the term of a kernel, which takes in those of the arguments that are chains of the given shape.
func apply(k Kernel, args []*exec.Node, shape chunk.Shape) *term {
	t := &term{kernel: k}
	for _, x := range args {
		if f, ok := x.Op.(*fused); ok && shape != nil && slices.Equal(x.Shape, shape) {
			t.args = append(t.args, f.root)
		} else {
			t.args = append(t.args, &term{input: x})
		}
	}
	return t
}

// compile orders the steps of a term, and gives each a register that no later step still needs.
func compile(root *term) (f *fused, inputs []*exec.Node) {
	f = &fused{root: root}
	var order []*term
	register, uses := map[*term]int{}, map[*term]int{}
	var visit func(t *term)
	visit = func(t *term) {
		switch uses[t]++; {
		case uses[t] > 1:
		case t.input == nil:
			for _, arg := range t.args {
				visit(arg)
			}
			order = append(order, t)
		default:
			if !slices.Contains(inputs, t.input) {
				inputs, f.sizes = append(inputs, t.input), append(f.sizes, t.input.Size())
			}
			register[t] = slices.Index(inputs, t.input)
		}
	}
	visit(root)
	var free []int
	for _, t := range order {
		s, size := step{kernel: t.kernel, result: len(f.sizes)}, t.kernel.Result.Size()
		if i := slices.IndexFunc(free, func(r int) bool { return f.sizes[r] == size }); i >= 0 {
			s.result = free[i]
			free = slices.Delete(free, i, i+1)
		} else {
			f.sizes = append(f.sizes, size)
		}
		for _, arg := range t.args {
			s.args = append(s.args, register[arg])
			if uses[arg]--; uses[arg] == 0 && arg.input == nil {
				free = append(free, register[arg])
			}
		}
		register[t], f.steps = s.result, append(f.steps, s)
	}
	return f, inputs
}

// node makes the inputs fit to be read side by side, and returns the chain's node.
func (f *fused) node(b *exec.Builder, name string, shape chunk.Shape, inputs []*exec.Node) *exec.Node {
	n := exec.Node{Name: name, DType: f.root.kernel.Result, Shape: shape, Inputs: inputs, Grain: strided.Ones(len(shape)), Buffered: true, Fuses: true, Op: f}
	heavy := len(slices.DeleteFunc(slices.Clone(inputs), func(x *exec.Node) bool { return !x.Heavy }))
	for i, x := range inputs {
		if heavy > 1 && !x.Streams() || x.Shape.Size() != shape.Size() {
			x = b.SpillIfHeavy(x)
		}
		repeatedOften := x.Shape.Size() <= shape.Size()/4 && x.Bytes() > int64(b.Budget)/64
		if repeatedOften && b.Cost(x).Read > 2*float64(x.Bytes()) { // as a mean is, which reads wide sums and counts
			x = b.Spill(x)
		}
		own := n.Grain[len(shape)-x.Rank():]
		if x = b.Bufferable(x); x.Shape.Size() == shape.Size() {
			x = b.Align(x, own, b.Light()/2/x.Size())
		}
		// A short read of a much smaller operand for each piece costs less than pieces that are cut to suit it.
		if inputs[i] = x; x.Shape.Size() > shape.Size()/negligibleShare {
			copy(own, strided.Cover(own, x.Grain))
		}
	}
	f.sharing = exec.NewSharing(inputs)
	room := b.Buffers(slices.ContainsFunc(inputs, func(x *exec.Node) bool { return x.Heavy })) / 2 / f.bufferBytes(&n)
	for axis, halo := range slices.Backward(f.sharing.Halo(&n)) { // thinner than would be best, sooner than cut the rows
		fits := room / n.Grain.With(axis, 1).Size()
		best := max(haloShare*halo, min(halo, 1)*leastThickness)
		n.Grain[axis] = max(n.Grain[axis], min(best, max(fits, leastHaloShare*halo)))
	}
	return b.Add(n)
}

// broadcastRegion returns the region of an input that a region of the result reads.
func broadcastRegion(x *exec.Node, r chunk.Region) chunk.Region {
	r = slices.Clone(r[len(r)-x.Rank():])
	for axis, n := range x.Shape {
		if n == 1 {
			r[axis] = chunk.Range(0, 1)
		}
	}
	return r
}

func (f *fused) Needs(n *exec.Node, r chunk.Region, need exec.Need) {
	for _, x := range n.Inputs {
		need(x, broadcastRegion(x, r))
	}
}

func (f *fused) Guess(n *exec.Node, r chunk.Region, need exec.Need) { f.sharing.Guess(n, r, need) }

func (f *fused) Estimate(b exec.Budget, n *exec.Node, r chunk.Region, read func(*exec.Node, chunk.Region, float64)) {
	f.sharing.Estimate(b, n, r, f.bufferBytes(n), read)
}

// bufferBytes returns the room that each element of a piece takes.
func (f *fused) bufferBytes(n *exec.Node) int64 {
	bytes := f.sharing.Bytes
	for _, x := range n.Inputs {
		bytes += x.Size()
	}
	return bytes
}
