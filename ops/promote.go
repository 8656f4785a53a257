package ops

import "outcore/chunk"

// rung orders the families of types: boolean, integer, float, complex.
func rung(d chunk.DType) int {
	return map[chunk.Kind]int{chunk.Signed: 1, chunk.Unsigned: 1, chunk.Float: 2, chunk.Complex: 3}[d.Kind()]
}

// holds reports whether NumPy counts the cast of from to to as safe.
func holds(to, from chunk.DType) bool {
	size := to.Size()
	if to.Kind() == chunk.Complex && from.Kind() != chunk.Complex {
		size /= 2
	}
	switch {
	case to == from || from == chunk.Bool:
		return true
	case rung(to) < rung(from) || from.Kind() == chunk.Signed && to.Kind() == chunk.Unsigned:
		return false
	case isInteger(from):
		return size > from.Size() || rung(to) > 1 && size == 8
	}
	return size > from.Size() || size == from.Size() && rung(to) > rung(from)
}

// byWidth lists the types in the order in which promotion tries them.
var byWidth = []chunk.DType{
	chunk.Bool, chunk.Int8, chunk.Uint8, chunk.Int16, chunk.Uint16, chunk.Int32, chunk.Uint32, chunk.Int64, chunk.Uint64,
	chunk.Float16, chunk.BFloat16, chunk.Float32, chunk.Float64, chunk.Complex64,
}

// promote returns the narrowest type that holds both.
func promote(a, b chunk.DType) chunk.DType {
	for _, d := range byWidth {
		if holds(d, a) && holds(d, b) {
			return d
		}
	}
	return chunk.Complex128
}
