package strided

import (
	"cmp"
	"slices"
	"unsafe"
)

// loop is one axis of a pair of arrays: its length, and its stride in each.
type loop struct{ n, a, b int64 }

// pairing is two arrays of one shape, reduced to the fewest loops. The first array's strides are not negative and
// fall from the outer loop to the inner.
type pairing struct {
	a, b  int64 // offsets
	size  int64
	loops []loop
}

// pair reduces two arrays. Where the inner loop is contiguous in both, it becomes one wide element.
func pair(a, b Array, loops []loop) pairing {
	p := pairing{a: a.Offset, b: b.Offset, size: a.Size}
	for i, axis := range a.Axes {
		l := loop{axis.Len, axis.Stride, b.Axes[i].Stride}
		if l.a < 0 {
			p.a, p.b = p.a+(l.n-1)*l.a, p.b+(l.n-1)*l.b
			l.a, l.b = -l.a, -l.b
		}
		if l.n > 1 {
			loops = append(loops, l)
		}
	}
	slices.SortFunc(loops, func(x, y loop) int { return cmp.Compare(y.a, x.a) })
	p.loops = loops[:0]
	for _, l := range loops {
		if last := len(p.loops) - 1; last >= 0 && p.loops[last].a == l.a*l.n && p.loops[last].b == l.b*l.n {
			p.loops[last] = loop{p.loops[last].n * l.n, l.a, l.b}
		} else {
			p.loops = append(p.loops, l)
		}
	}
	if last := len(p.loops) - 1; last >= 0 && p.loops[last].a == p.size && p.loops[last].b == p.size {
		p.size, p.loops = p.size*p.loops[last].n, p.loops[:last]
	}
	return p
}

// Copy copies src to dst, which has the same shape and shares no element with it.
func Copy(dst, src Array) {
	if dst.Len() == 0 {
		return
	}
	for _, a := range [...]Array{dst, src} { // the one bounds check for the unchecked loops below
		low, high := a.Extent()
		_, _ = a.Data[low], a.Data[high-1]
	}
	var room [8]loop
	p := pair(dst, src, room[:0])
	copyLoops(unsafe.Pointer(&dst.Data[p.a]), unsafe.Pointer(&src.Data[p.b]), p.size, p.loops)
}

// Fill sets every element of dst to one value.
func Fill(dst Array, element []byte) {
	Copy(dst, Array{Data: element, Size: dst.Size}.Broadcast(dst.Shape()))
}

// copyLoops copies a plane at a time. The plane is the inner loop of the destination, and that of the source if it is
// another, so that a transpose uses whole cache lines on both sides.
func copyLoops(dst, src unsafe.Pointer, size int64, loops []loop) {
	inner, outer := loop{n: 1}, loop{n: 1}
	if last := len(loops) - 1; last >= 0 {
		inner, loops = loops[last], loops[:last]
	}
	if best := len(loops) - 1; best >= 0 {
		for i, l := range loops {
			if l.b != 0 && abs(l.b) < abs(loops[best].b) && abs(l.b) < abs(inner.b) {
				best = i
			}
		}
		outer = loops[best]
		loops = slices.Delete(loops, best, best+1)
	}
	copyPlanes(dst, src, size, loops, outer, inner)
}

func copyPlanes(dst, src unsafe.Pointer, size int64, loops []loop, outer, inner loop) {
	if len(loops) > 0 {
		for i := range loops[0].n {
			copyPlanes(unsafe.Add(dst, i*loops[0].a), unsafe.Add(src, i*loops[0].b), size, loops[1:], outer, inner)
		}
		return
	}
	if shuffle(dst, src, size, outer, inner) {
		return
	}
	rows, columns := transpose(dst, src, size, outer, inner)
	if rows < inner.n {
		copyStrips(unsafe.Add(dst, rows*inner.a), unsafe.Add(src, rows*inner.b), size, outer, loop{inner.n - rows, inner.a, inner.b})
	}
	if rows > 0 && columns < outer.n {
		copyStrips(unsafe.Add(dst, columns*outer.a), unsafe.Add(src, columns*outer.b), size,
			loop{outer.n - columns, outer.a, outer.b}, loop{rows, inner.a, inner.b})
	}
}

// copyStrips copies any plane, an element at a time.
func copyStrips(dst, src unsafe.Pointer, size int64, outer, inner loop) {
	tile := inner.n
	switch {
	case inner.n < 8 && outer.n > inner.n: // run along the long side, in strips that stay in cache
		inner, outer, tile = outer, inner, 512
	case outer.n > 1 && outer.b != 0 && abs(outer.b) < abs(inner.b):
		tile = 32
	}
	for i := int64(0); i < inner.n; i += tile {
		d, s := unsafe.Add(dst, i*inner.a), unsafe.Add(src, i*inner.b)
		strip := loop{min(tile, inner.n-i), inner.a, inner.b}
		switch size {
		case 1:
			copyPlane[uint8](d, s, outer, strip)
		case 2:
			copyPlane[uint16](d, s, outer, strip)
		case 4:
			copyPlane[uint32](d, s, outer, strip)
		case 8:
			copyPlane[uint64](d, s, outer, strip)
		case 16:
			copyPlane[[2]uint64](d, s, outer, strip)
		case 3:
			copyEnds[[2]byte](d, s, size, outer, strip)
		case 5, 6, 7:
			copyEnds[[4]byte](d, s, size, outer, strip)
		case 9, 10, 11, 12, 13, 14, 15:
			copyEnds[[8]byte](d, s, size, outer, strip)
		case 20, 24, 28, 32:
			copyEnds[[16]byte](d, s, size, outer, strip)
		default:
			copyRows(d, s, size, outer, strip)
		}
	}
}

func copyPlane[T any](dst, src unsafe.Pointer, outer, inner loop) {
	n, a, b := inner.n, inner.a, inner.b
	for j := range outer.n {
		d, s := unsafe.Add(dst, j*outer.a), unsafe.Add(src, j*outer.b)
		if b == 0 && a == int64(unsafe.Sizeof(*(*T)(d))) && n >= 64 {
			row := unsafe.Slice((*T)(d), n)
			row[0] = *(*T)(s)
			for done := int64(1); done < n; {
				done += int64(copy(row[done:], row[:min(done, 4096)]))
			}
			continue
		}
		var i, to, from int64
		for ; i+4 <= n; i, to, from = i+4, to+4*a, from+4*b {
			d, s := unsafe.Add(d, to), unsafe.Add(s, from)
			*(*T)(d) = *(*T)(s)
			*(*T)(unsafe.Add(d, a)) = *(*T)(unsafe.Add(s, b))
			*(*T)(unsafe.Add(d, 2*a)) = *(*T)(unsafe.Add(s, 2*b))
			*(*T)(unsafe.Add(d, 3*a)) = *(*T)(unsafe.Add(s, 3*b))
		}
		for ; i < n; i++ {
			*(*T)(unsafe.Add(d, i*a)) = *(*T)(unsafe.Add(s, i*b))
		}
	}
}

// copyEnds copies elements of up to twice the size of T, such as pixels, as a T at each end.
func copyEnds[T any](dst, src unsafe.Pointer, size int64, outer, inner loop) {
	last := size - int64(unsafe.Sizeof(*(*T)(dst)))
	for j := range outer.n {
		for i := range inner.n {
			d, s := unsafe.Add(dst, j*outer.a+i*inner.a), unsafe.Add(src, j*outer.b+i*inner.b)
			*(*T)(d) = *(*T)(s)
			*(*T)(unsafe.Add(d, last)) = *(*T)(unsafe.Add(s, last))
		}
	}
}

func copyRows(dst, src unsafe.Pointer, size int64, outer, inner loop) {
	for j := range outer.n {
		for i := range inner.n {
			d, s := unsafe.Add(dst, j*outer.a+i*inner.a), unsafe.Add(src, j*outer.b+i*inner.b)
			copy(unsafe.Slice((*byte)(d), size), unsafe.Slice((*byte)(s), size))
		}
	}
}

func abs(n int64) int64 { return max(n, -n) }

// Take copies rows of size bytes: row i of dst is row indices[i]-base of src.
func Take(dst, src []byte, size int64, indices []int64, base int64) {
	switch size {
	case 1:
		take(dst, src, indices, base)
	case 2:
		take(As[uint16](dst), As[uint16](src), indices, base)
	case 4:
		take(As[uint32](dst), As[uint32](src), indices, base)
	case 8:
		take(As[uint64](dst), As[uint64](src), indices, base)
	default:
		for i, index := range indices {
			copy(dst[int64(i)*size:][:size], src[(index-base)*size:])
		}
	}
}

func take[T any](dst, src []T, indices []int64, base int64) {
	for i, index := range indices {
		dst[i] = src[index-base]
	}
}
