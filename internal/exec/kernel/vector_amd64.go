package kernel

import "outcore/internal/exec/kernel/cpu"

// allVectors returns each set of kernels that this processor can run, the fastest last.
func allVectors() (narrow []*vectors[int32], wide []*vectors[int64]) {
	narrow, wide = []*vectors[int32]{{}}, []*vectors[int64]{{}}
	if cpu.Best() >= cpu.AVX2 {
		narrow = append(narrow, &vectors[int32]{8, 8, split32AVX2, []func(dst, src *int32, n int){
			sort32x1AVX2, sort32x2AVX2, sort32x4AVX2, sort32x8AVX2,
		}, recode32, skip32})
		wide = append(wide, &vectors[int64]{4, 4, split64AVX2, []func(dst, src *int64, n int){
			sort64x1AVX2, sort64x2AVX2, sort64x4AVX2, sort64x8AVX2,
		}, recode64, skip64})
	}
	if cpu.Best() >= cpu.AVX512 {
		narrow = append(narrow, &vectors[int32]{16, 1, split32AVX512, []func(dst, src *int32, n int){
			sort32x1AVX512, sort32x2AVX512, sort32x4AVX512, sort32x8AVX512, sort32x16AVX512,
		}, recode32, skip32})
		wide = append(wide, &vectors[int64]{8, 1, split64AVX512, []func(dst, src *int64, n int){
			sort64x1AVX512, sort64x2AVX512, sort64x4AVX512, sort64x8AVX512, sort64x16AVX512,
		}, recode64, skip64})
	}
	return narrow, wide
}

// For each mask of small lanes, the permutation of 32-bit parts that brings them to the front. AVX2 has no compress
// instruction, so its split kernels look these up.
var smallFirst32, smallFirst64 = smallFirst(8), smallFirst(4) //nolint:unused // read by the assembly

func smallFirst(lanes int) (table [256][8]int32) { //nolint:unused // as above
	parts := 8 / lanes
	for mask := range 1 << lanes {
		order := table[mask][:0]
		for _, small := range []int{1, 0} {
			for part := range 8 {
				if mask>>(part/parts)&1 == small {
					order = append(order, int32(part))
				}
			}
		}
	}
	return table
}

//go:noescape
func split32AVX2(words, end *int32, n int, pivot int32) int

//go:noescape
func sort32x1AVX2(dst, src *int32, n int)

//go:noescape
func sort32x2AVX2(dst, src *int32, n int)

//go:noescape
func sort32x4AVX2(dst, src *int32, n int)

//go:noescape
func sort32x8AVX2(dst, src *int32, n int)

//go:noescape
func split64AVX2(words, end *int64, n int, pivot int64) int

//go:noescape
func sort64x1AVX2(dst, src *int64, n int)

//go:noescape
func sort64x2AVX2(dst, src *int64, n int)

//go:noescape
func sort64x4AVX2(dst, src *int64, n int)

//go:noescape
func sort64x8AVX2(dst, src *int64, n int)

//go:noescape
func split32AVX512(words, end *int32, n int, pivot int32) int

//go:noescape
func sort32x1AVX512(dst, src *int32, n int)

//go:noescape
func sort32x2AVX512(dst, src *int32, n int)

//go:noescape
func sort32x4AVX512(dst, src *int32, n int)

//go:noescape
func sort32x8AVX512(dst, src *int32, n int)

//go:noescape
func sort32x16AVX512(dst, src *int32, n int)

//go:noescape
func split64AVX512(words, end *int64, n int, pivot int64) int

//go:noescape
func sort64x1AVX512(dst, src *int64, n int)

//go:noescape
func sort64x2AVX512(dst, src *int64, n int)

//go:noescape
func sort64x4AVX512(dst, src *int64, n int)

//go:noescape
func sort64x8AVX512(dst, src *int64, n int)

//go:noescape
func sort64x16AVX512(dst, src *int64, n int)

//go:noescape
func recode32(dst, src *int32, n int, r *recoding[int32])

//go:noescape
func skip32(src *int32, n int, r *recoding[int32], limit int32) int

//go:noescape
func recode64(dst, src *int64, n int, r *recoding[int64])

//go:noescape
func skip64(src *int64, n int, r *recoding[int64], limit int64) int
