package strided

import (
	"io"
	"iter"
	"slices"
)

const (
	// BounceBytes is the size of the buffer that Read works through.
	BounceBytes = 1 << 20
	// Gap is the longest stretch of unwanted bytes that is cheaper to read than to skip with another call.
	Gap = 4096
)

// Read copies the elements that src places in r to dst. Long rows go straight to dst; short or scattered ones are
// read together, with the gaps between them, into bounce, which holds BounceBytes.
func Read(r io.ReaderAt, dst, src Array, bounce []byte) error {
	if dst.Len() == 0 {
		return nil
	}
	if memory, ok := r.(interface{ Bytes() []byte }); ok {
		src.Data = memory.Bytes()
		Copy(dst, src)
		return nil
	}
	return reader{r, dst.Data, bounce[:BounceBytes/2], bounce[BounceBytes/2:]}.read(pair(src, dst, nil))
}

type reader struct {
	from          io.ReaderAt
	to            []byte
	bounce, stage []byte
}

// read reads a pairing of the file and memory, in that order.
func (r reader) read(p pairing) error {
	if len(p.loops) == 0 {
		return ReadFull(r.from, r.to[p.b:p.b+p.size], p.a)
	}
	if across := p.transposed(); across >= 0 && r.stage != nil {
		return r.readTransposed(p, across)
	}
	outer, rest := p.loops[0], p
	rest.loops = p.loops[1:]
	row, dense := rest.extent()
	together := dense && outer.a-row <= Gap && row <= int64(len(r.bounce)) && p.size < 2*Gap
	if !together {
		for i := range outer.n {
			rest.a, rest.b = p.a+i*outer.a, p.b+i*outer.b
			if err := r.read(rest); err != nil {
				return err
			}
		}
		return nil
	}
	rows := (int64(len(r.bounce))-row)/max(outer.a, 1) + 1
	src, dst := p.arrays(r.bounce, r.to)
	src.Offset = 0
	for i := int64(0); i < outer.n; i += rows {
		n := min(rows, outer.n-i)
		if err := ReadFull(r.from, r.bounce[:(n-1)*outer.a+row], p.a+i*outer.a); err != nil {
			return err
		}
		Copy(dst.Range(0, i, n), src.Range(0, 0, n))
	}
	return nil
}

// transposed returns the loop along which memory is contiguous if the file's rows are so far apart along it that
// reading them in order would touch a new cache line for each element, or else -1.
func (p pairing) transposed() int {
	last := len(p.loops) - 1
	if p.size >= 64 || abs(p.loops[last].b) < 64 {
		return -1
	}
	return slices.IndexFunc(p.loops[:last], func(l loop) bool { return abs(l.b) == p.size && l.a > Gap })
}

// readTransposed stages a few rows at a time in the file's order, and transposes them from there.
func (r reader) readTransposed(p pairing, across int) error {
	src, dst := p.arrays(nil, r.to)
	cell := src.Shape()
	cell[across] = min(cell[across], 32)
	room := int64(len(r.stage)) / p.size / cell[across]
	for axis := len(cell) - 1; axis >= 0; axis-- {
		if axis != across {
			cell[axis] = min(cell[axis], room)
			room /= cell[axis]
		}
	}
	for box := range Cells(src.Shape(), cell) {
		staged := Dense(r.stage, p.size, box.Shape())
		if err := (reader{r.from, r.stage, r.bounce, nil}).read(pair(src.Box(box), staged, nil)); err != nil {
			return err
		}
		Copy(dst.Box(box), staged)
	}
	return nil
}

// extent returns the bytes that the first array spans, and whether all its gaps are small.
func (p pairing) extent() (bytes int64, dense bool) {
	bytes, dense = p.size, true
	for _, l := range slices.Backward(p.loops) {
		dense = dense && l.a-bytes <= Gap
		bytes += (l.n - 1) * l.a
	}
	return bytes, dense
}

func (p pairing) arrays(first, second []byte) (a, b Array) {
	a, b = Array{Data: first, Offset: p.a, Size: p.size}, Array{Data: second, Offset: p.b, Size: p.size}
	for _, l := range p.loops {
		a.Axes, b.Axes = append(a.Axes, Axis{l.n, l.a}), append(b.Axes, Axis{l.n, l.b})
	}
	return a, b
}

// Write writes src to the places that dst gives in w, with one call for each stretch that is contiguous in both.
func Write(w io.WriterAt, dst, src Array) error {
	if src.Len() == 0 {
		return nil
	}
	p := pair(dst, src, nil)
	var write func(loops []loop, to, from int64) error
	write = func(loops []loop, to, from int64) error {
		if len(loops) == 0 {
			_, err := w.WriteAt(src.Data[from:from+p.size], to)
			return err
		}
		for i := range loops[0].n {
			if err := write(loops[1:], to+i*loops[0].a, from+i*loops[0].b); err != nil {
				return err
			}
		}
		return nil
	}
	return write(p.loops, p.a, p.b)
}

// Stretches yields the start and end of byte ranges that hold all of a non-empty array. Elements at most gap bytes apart
// are in one.
func (a Array) Stretches(gap int64) iter.Seq2[int64, int64] {
	return func(yield func(from, to int64) bool) {
		p := pair(a, a, nil)
		for last := len(p.loops) - 1; last >= 0 && p.loops[last].a-p.size <= gap; last-- {
			p.size, p.loops = p.size+(p.loops[last].n-1)*p.loops[last].a, p.loops[:last]
		}
		var each func(loops []loop, from int64) bool
		each = func(loops []loop, from int64) bool {
			if len(loops) == 0 {
				return yield(from, from+p.size)
			}
			for i := range loops[0].n {
				if !each(loops[1:], from+i*loops[0].a) {
					return false
				}
			}
			return true
		}
		each(p.loops, p.a)
	}
}

// WriteBytes returns the length of each call that Write would make.
func WriteBytes(dst, src Array) int64 { return pair(dst, src, nil).size }

// ReadFull fills p from an offset. Reaching the end first is io.ErrUnexpectedEOF.
func ReadFull(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == io.EOF:
		return io.ErrUnexpectedEOF
	}
	return err
}
