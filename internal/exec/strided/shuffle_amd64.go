package strided

import (
	"math/bits"
	"sync"
	"unsafe"

	"outcore/internal/exec/kernel/cpu"
)

// An axis too short for a transpose, such as a picture's channels, or a small step, as in x[::2], is copied by
// shuffling the bytes of a few vectors into one.

const (
	vectorBytes = 16
	mostWays    = 8
	// stripVectors is how many vectors of one channel are copied before the next channel's, which finds them in cache.
	stripVectors = 128
)

// masks has, for each input of a kernel, the input's byte that each byte of the result takes, or 0x80 for none.
type masks [mostWays][vectorBytes]byte

// shuffleMasks are those for one size of element and one number of ways: to take every so many elements, and to make
// each of the vectors that interleave so many.
type shuffleMasks struct {
	pick       masks
	interleave [mostWays]masks
}

var allMasks = sync.OnceValue(func() *[4][mostWays + 1]shuffleMasks {
	all := new([4][mostWays + 1]shuffleMasks)
	for log := range all {
		for ways := 2; ways <= mostWays; ways++ {
			m, size := &all[log][ways], 1<<log
			m.pick = newMasks(func(b int) (int, int) {
				from := b/size*size*ways + b%size
				return from / vectorBytes, from % vectorBytes
			})
			for vector := range ways {
				m.interleave[vector] = newMasks(func(b int) (int, int) {
					element := (vector*vectorBytes + b) / size
					return element % ways, element/ways*size + b%size
				})
			}
		}
	}
	return all
})

func newMasks(source func(b int) (input, from int)) (m masks) {
	for b := range vectorBytes {
		for input := range m {
			m[input][b] = 0x80
		}
		input, from := source(b)
		m[input][b] = byte(from)
	}
	return m
}

// shuffle copies a plane that is one of those kinds, and reports whether it was.
func shuffle(dst, src unsafe.Pointer, size int64, outer, inner loop) bool {
	if inner.a != size || size > 8 || size&(size-1) != 0 || cpu.Best() < cpu.AVX2 {
		return false
	}
	log, lanes := bits.TrailingZeros64(uint64(size)), vectorBytes/size
	worthwhile := func(ways int64) bool { return ways >= 2 && ways <= min(mostWays, 2*lanes) }
	switch {
	case inner.n > 4*lanes && inner.b&(size-1) == 0 && worthwhile(inner.b>>log):
		ways := inner.b >> log
		vectors := (inner.n - 1) / lanes // a vector's loads reach up to the element after its last
		strip := vectors
		if outer.b < inner.b {
			strip = stripVectors
		}
		for v := int64(0); v < vectors; v += strip {
			for row := range outer.n {
				d, s := unsafe.Add(dst, row*outer.a+v*vectorBytes), unsafe.Add(src, row*outer.b+v*vectorBytes*ways)
				shuffles[ways](d, s, &allMasks()[log][ways].pick, vectorBytes, vectorBytes*ways, vectorBytes, min(strip, vectors-v))
			}
		}
		done := vectors * lanes
		copyStrips(unsafe.Add(dst, done*size), unsafe.Add(src, done*inner.b), size, outer, loop{inner.n - done, inner.a, inner.b})
	case outer.n > 4*lanes && outer.b == size && outer.a == inner.n*size && worthwhile(inner.n):
		ways, vectors := inner.n, outer.n/lanes
		for v := int64(0); v < vectors; v += stripVectors {
			for i := range ways {
				d, s := unsafe.Add(dst, (v*ways+i)*vectorBytes), unsafe.Add(src, v*vectorBytes)
				shuffles[ways](d, s, &allMasks()[log][ways].interleave[i], vectorBytes*ways, vectorBytes, inner.b, min(stripVectors, vectors-v))
			}
		}
		if done := vectors * lanes; done < outer.n {
			copyStrips(unsafe.Add(dst, done*outer.a), unsafe.Add(src, done*size), size, loop{outer.n - done, outer.a, outer.b}, inner)
		}
	default:
		return false
	}
	return true
}

var shuffles = [...]func(dst, src unsafe.Pointer, masks *masks, dstStep, srcStep, gap, count int64){
	2: shuffle2, 3: shuffle3, 4: shuffle4, 5: shuffle5, 6: shuffle6, 7: shuffle7, 8: shuffle8,
}

//go:noescape
func shuffle2(dst, src unsafe.Pointer, masks *masks, dstStep, srcStep, gap, count int64)

//go:noescape
func shuffle3(dst, src unsafe.Pointer, masks *masks, dstStep, srcStep, gap, count int64)

//go:noescape
func shuffle4(dst, src unsafe.Pointer, masks *masks, dstStep, srcStep, gap, count int64)

//go:noescape
func shuffle5(dst, src unsafe.Pointer, masks *masks, dstStep, srcStep, gap, count int64)

//go:noescape
func shuffle6(dst, src unsafe.Pointer, masks *masks, dstStep, srcStep, gap, count int64)

//go:noescape
func shuffle7(dst, src unsafe.Pointer, masks *masks, dstStep, srcStep, gap, count int64)

//go:noescape
func shuffle8(dst, src unsafe.Pointer, masks *masks, dstStep, srcStep, gap, count int64)
