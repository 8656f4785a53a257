package grouping

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/elementwise"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/sorting"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// Sort orders the labelled axis of x by group, and each group by its elements, with NaN last. The elements that are
// left out come after all groups. The labels have one axis.
func Sort(b *exec.Builder, x *exec.Node, g Groups) *exec.Node {
	labels := elementwise.Cast(b, view.Reshape(b, g.Labels, strided.Ones(x.Rank()).With(g.Axis, x.Shape[g.Axis])), chunk.Int64)
	join, split := packedWords(x.DType, g.Size)
	if x.Size() > 4 || g.Size > math.MaxInt32 {
		join, split = pairedWords(x.DType, g.Size)
	}
	sorted := sorting.Sort(b, elementwise.Apply(b, "", join, labels, x), g.Axis, false)
	return elementwise.Apply(b, "", split, sorted)
}

// keyBatch is how many keys the kernels below hold at a time.
const keyBatch = 512

// keyer turns elements into keys of 64 bits whose order without sign is that of the elements, and back. Those of an
// element of up to four bytes fit in 32 bits.
type keyer struct{ kernel.Codec }

func (k keyer) encode(keys []uint64, elements []byte) {
	if k.Width() == 8 {
		k.Encode(strided.BytesOf(keys), elements, 0)
		for i := range keys {
			keys[i] ^= 1 << 63
		}
		return
	}
	var narrow [keyBatch]uint32
	k.Encode(strided.BytesOf(narrow[:len(keys)]), elements, 0)
	for i := range keys {
		keys[i] = uint64(narrow[i] ^ 1<<31)
	}
}

func (k keyer) decode(elements []byte, keys []uint64) {
	if k.Width() == 8 {
		for i := range keys {
			keys[i] ^= 1 << 63
		}
		k.Values(elements, strided.BytesOf(keys))
		return
	}
	var narrow [keyBatch]uint32
	for i, key := range keys {
		narrow[i] = uint32(key) ^ 1<<31
	}
	k.Values(elements, strided.BytesOf(narrow[:len(keys)]))
}

// packedWords returns the kernels that put a label and an element in one int64, and take the element out again.
func packedWords(d chunk.DType, size int64) (join, split elementwise.Kernel) {
	return wordKernels(d, chunk.Int64, func(words, labels, keys []uint64) {
		for i, key := range keys {
			words[i] = min(labels[i], uint64(size))<<32 | key
		}
	}, func(keys, words []uint64) { copy(keys, words) })
}

// pairedWords is packedWords for words of 128 bits.
func pairedWords(d chunk.DType, size int64) (join, split elementwise.Kernel) {
	return wordKernels(d, chunk.Complex128, func(words []kernel.Pair, labels, keys []uint64) {
		for i, key := range keys {
			words[i] = kernel.Pair{Hi: int64(min(labels[i], uint64(size))), Lo: key}
		}
	}, func(keys []uint64, words []kernel.Pair) {
		for i := range keys {
			keys[i] = words[i].Lo
		}
	})
}

func wordKernels[W any](d, word chunk.DType, pack func(words []W, labels, keys []uint64), unpack func(keys []uint64, words []W)) (join, split elementwise.Kernel) {
	k, size := keyer{kernel.NewCodec(d, false, kernel.Keys)}, int(d.Size())
	join = elementwise.Custom(word, 2, func(dst []byte, args [][]byte) {
		var room [keyBatch]uint64
		words, labels := strided.As[W](dst), strided.As[uint64](args[0])
		for at := 0; at < len(words); at += keyBatch {
			keys := room[:min(keyBatch, len(words)-at)]
			k.encode(keys, args[1][at*size:][:len(keys)*size])
			pack(words[at:], labels[at:], keys)
		}
	})
	split = elementwise.Custom(d, 1, func(dst []byte, args [][]byte) {
		var room [keyBatch]uint64
		words, count := strided.As[W](args[0]), len(dst)/size
		for at := 0; at < count; at += keyBatch {
			keys := room[:min(keyBatch, count-at)]
			unpack(keys, words[at:])
			k.decode(dst[at*size:][:len(keys)*size], keys)
		}
	})
	return join, split
}
