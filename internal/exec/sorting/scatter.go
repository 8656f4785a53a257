package sorting

import (
	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/generate"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/view"
)

// Lookup returns the elements of x at some indices, where both have one axis and the indices are int64. If both are
// large, each task's indices would be spread over all of x. They are then sorted with their places, looked up in one
// pass, and sorted back.
func Lookup(b *exec.Builder, x, indices *exec.Node) *exec.Node {
	if x.Bytes() <= b.Light() || indices.Bytes() <= b.Tile() {
		return view.Take(b, x, 0, indices)
	}
	if x.Size() > 8 {
		half := func(name string, i int) *exec.Node {
			return Lookup(b, elementwise.Map(b, name, elementwise.Each(func(z [2]uint64) uint64 { return z[i] }), x), indices)
		}
		return elementwise.Map(b, "complex", elementwise.Pairwise(func(re, im uint64) [2]uint64 { return [2]uint64{re, im} }), half("real", 0), half("imag", 1))
	}
	sorted := func(hi, lo *exec.Node) *exec.Node {
		pairs := elementwise.Map(b, "pair", elementwise.Pairwise(func(hi int64, lo uint64) kernel.Pair { return kernel.Pair{Hi: hi, Lo: lo} }), hi, lo)
		return newSorting("sort", chunk.Complex128, false, kernel.Keys, false).sorted(b, b.Cheap(pairs))
	}
	lo := func(pairs *exec.Node) *exec.Node {
		return elementwise.Map(b, "unpair", elementwise.Each(func(p kernel.Pair) uint64 { return p.Lo }), pairs)
	}
	type key struct{ indices *exec.Node }
	requests := b.Once(key{indices}, func() *exec.Node {
		return b.Spill(sorted(indices, generate.IntegerRange(b, chunk.Int64, indices.Shape[0], 0, 1)))
	})
	rising := elementwise.Map(b, "unpair", elementwise.Each(func(p kernel.Pair) int64 { return p.Hi }), requests)
	bits, _ := chunk.DTypeOf(chunk.Unsigned, x.Size())
	found := elementwise.Cast(b, elementwise.Reinterpret(b, view.Take(b, x, 0, rising), bits), chunk.Uint64)
	return elementwise.Reinterpret(b, elementwise.Cast(b, lo(sorted(lo(requests), found)), bits), x.DType)
}
