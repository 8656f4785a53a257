package matmul

import (
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/kernel/gemm"
	"outcore/internal/exec/strided"
)

// reading is one read of a product, with the buffers that it has taken from the workspace.
type reading struct {
	product
	t          *exec.Task
	n          *exec.Node
	multiplier *gemm.Multiplier
	device     exec.Multiplier // nil on the CPU
	scratch    []byte
	buffers    [2][]byte
	held       [2]chunk.Region // what each buffer holds, which the next block may need too
	expanded   []byte          // the right operand of a complex product, as real numbers
	totals     []byte          // nil if the sums are made in the destination
}

// read writes the sums of some terms, whose axes are (batch..., rows, columns, inner axis), to dst.
func (p product) read(t *exec.Task, n *exec.Node, terms chunk.Region, dst strided.Array) error {
	defer t.Work.Release(t.Work.Mark())
	device, err := p.device(t, n, terms)
	if err != nil {
		return err
	}
	g, sums := &reading{product: p, t: t, n: n, device: device}, p.sums
	if sums == chunk.Complex128 {
		sums = chunk.Float64
	}
	g.scratch = t.Work.Take(min(max(t.Work.Free()/4, gemm.LeastScratch), gemm.MostScratch))
	g.multiplier = gemm.New(cpu.Best(), sums, g.scratch)

	inPlace := n.DType == p.sums && p.sums != chunk.Complex128 && gemm.CanHold(dst) && device == nil
	block := p.block(n.Inputs, terms.Shape(), t.Work.Free()-4*exec.Align, func(block chunk.Shape) (total int64) {
		for _, bytes := range g.bufferBytes(block, inPlace) {
			total += bytes
		}
		return total
	})
	bytes := g.bufferBytes(block, inPlace)
	g.buffers[0], g.buffers[1], g.expanded = t.Work.Take(bytes[0]), t.Work.Take(bytes[1]), t.Work.Take(bytes[2])
	if !inPlace {
		g.totals = t.Work.Take(bytes[3])
	}
	inner := len(terms) - 1
	for box := range strided.Cells(dst.Shape(), block[:inner]) {
		if err := g.readBlock(slices.Concat(terms[:inner].Sub(box), terms[inner:]), block[inner], dst.Box(box)); err != nil {
			return err
		}
	}
	return nil
}

// bufferBytes returns what a block takes for its two operands, for the expanded right one, and for its sums.
func (g *reading) bufferBytes(block chunk.Shape, inPlace bool) (bytes [4]int64) {
	for i, x := range g.n.Inputs {
		bytes[i] = g.source(g.n.Inputs, i, chunk.Whole(block)).Shape().Size() * x.Size()
	}
	if g.sums == chunk.Complex128 {
		bytes[2] = 2 * bytes[1]
	}
	if !inPlace {
		bytes[3] = block[:len(block)-1].Size() * g.sums.Size()
	}
	return bytes
}

// readBlock goes along the inner axis, depth terms at a time.
func (g *reading) readBlock(terms chunk.Region, depth int64, dst strided.Array) error {
	sums, axis := dst, len(terms)-1
	if g.totals != nil {
		sums = strided.Dense(g.totals, g.sums.Size(), dst.Shape())
	}
	for at, inner := int64(0), terms[axis]; at < inner.Count; at += depth {
		if err := g.multiply(terms.With(axis, inner.Sub(at, min(depth, inner.Count-at))), sums, at > 0); err != nil {
			return err
		}
	}
	if g.onDiagonal(terms) {
		g.multiplier.Mirror(sums)
	}
	if g.totals != nil {
		g.deliver(dst, sums)
	}
	return nil
}

// multiply sets sums to those of some terms, or adds to them.
func (g *reading) multiply(terms chunk.Region, sums strided.Array, add bool) error {
	left, err := g.operand(0, terms)
	if err != nil {
		return err
	}
	right := left
	if !g.onDiagonal(terms) {
		if right, err = g.operand(1, terms); err != nil {
			return err
		}
	}
	if g.device != nil {
		if done, err := g.multiplyOnDevice(sums, left, right, add); done {
			return err
		}
	}
	if g.onDiagonal(terms) {
		g.multiplier.Triangle(sums, repeated(left, sums), repeated(transposed(left), sums), add)
		return nil
	}
	if right = transposed(right); g.sums == chunk.Complex128 {
		sums, left, right = asReal(sums), asReal(left), expand(g.expanded, right)
	}
	g.multiplier.Multiply(sums, repeated(left, sums), repeated(right, sums), add)
	return nil
}

// operand returns the elements of an input that some terms read, with the inner axis last.
func (g *reading) operand(input int, terms chunk.Region) (strided.Array, error) {
	x, r := g.n.Inputs[input], g.source(g.n.Inputs, input, terms)
	elements := strided.Dense(g.buffers[input][:r.Shape().Size()*x.Size()], x.Size(), r.Shape())
	if !slices.Equal(r, g.held[input]) {
		if err := g.t.Read(x, r, elements); err != nil {
			return elements, err
		}
		g.held[input] = r
	}
	if g.innerFirst[input] {
		return transposed(elements), nil
	}
	return elements, nil
}

// deliver converts dense sums to the node's type, a piece at a time, and puts them in dst.
func (g *reading) deliver(dst, sums strided.Array) {
	if g.n.DType == g.sums {
		strided.Copy(dst, sums)
		return
	}
	cast, shape := convert.Cast(g.n.DType, g.sums), dst.Shape()
	for piece := range strided.Cells(shape, strided.Fit(shape, nil, min(int64(len(g.scratch)), cacheBytes/2)/dst.Size)) {
		wide, _ := sums.Box(piece).Bytes()
		places := dst.Box(piece)
		if narrow, dense := places.Bytes(); dense {
			cast(narrow, wide)
		} else {
			cast(g.scratch[:places.Len()*dst.Size], wide)
			strided.Copy(places, strided.Dense(g.scratch, dst.Size, piece.Shape()))
		}
	}
}

// transposed swaps the last two axes.
func transposed(x strided.Array) strided.Array {
	x.Axes = slices.Clone(x.Axes)
	slices.Reverse(x.Axes[len(x.Axes)-2:])
	return x
}

// repeated broadcasts a stack of matrices to the leading axes of another.
func repeated(x, like strided.Array) strided.Array {
	batch := len(x.Axes) - 2
	return x.Broadcast(slices.Concat(like.Shape()[:batch], x.Shape()[batch:]))
}
