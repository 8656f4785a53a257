package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
)

// The self-test runs every kernel, by each of its paths, and compares all of the result with the CPU's.

const (
	selfTestPool = 64 << 20
	// selfTestArena holds the test's buffers, so that they are pinned as a task's are.
	selfTestArena = 6 << 20
)

func (c *Card) test(run func(*Session) error) error {
	s, err := c.session(selfTestPool)
	if err != nil {
		return err
	}
	defer s.Close()
	if err := run(s); err != nil {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return c.fault("its self-test: %s", strings.TrimPrefix(first, exec.ErrDevice.Error()+": "))
	}
	return nil
}

// verdict returns the error of a kernel that has failed, has not run, or differs from the CPU.
func verdict(name string, ran bool, err error, same func() bool) error {
	if err == nil && (!ran || !same()) {
		return fmt.Errorf("a %s differs from the CPU's", name)
	}
	return err
}

type selfTest struct {
	s      *Session
	arena  []byte
	random *rand.ChaCha8
}

func testKernels(s *Session) error {
	arena, err := host.Allocate(selfTestArena)
	if err != nil {
		return err
	}
	defer host.Free(arena)
	defer s.Unpin()
	s.UseArena(arena)
	t := selfTest{s, arena, rand.NewChaCha8([32]byte{})}
	for _, width := range []int64{4, 8, 16} {
		err = errors.Join(t.sort(width, 1, 20011), t.sort(width, 700, 5), t.sort(width, 3, 4001), t.partition(width), t.heldLane(width))
		if err != nil {
			return err
		}
	}
	err = t.sort(4, 5, 1<<18) // in two batches, which are pinned
	for _, d := range []chunk.DType{chunk.Uint8, chunk.Float16, chunk.Float32, chunk.Int64} {
		if err == nil {
			err = errors.Join(t.topK(d, 9, 50), t.topK(d, 2, 20011))
		}
	}
	for size := int64(1); size <= 16 && err == nil; size *= 2 {
		err = t.gather(size)
	}
	return err
}

// words returns random words in the arena, many of which share their high halves.
func (t selfTest) words(width, count int64) kernel.Words {
	w := kernel.Words{Data: t.arena[:count*width], Width: width}
	_, _ = t.random.Read(w.Data)
	for i := int64(1); i < count && width == 16; i += 3 {
		w.Set(i, kernel.Pair{Hi: w.At(i - 1).Hi, Lo: w.At(i).Lo})
	}
	return w
}

func clone(w kernel.Words) kernel.Words {
	return kernel.Words{Data: slices.Clone(w.Data), Width: w.Width}
}

func sortedOnCPU(w kernel.Words, lane int64) kernel.Words {
	w = clone(w)
	scratch := clone(w.Slice(0, lane))
	for at := int64(0); at < w.Len(); at += lane {
		kernel.Sort(w.Slice(at, at+lane), scratch, lane, 0, lane)
	}
	return w
}

func (t selfTest) sort(width, lanes, lane int64) error {
	words := t.words(width, lanes*lane)
	want := sortedOnCPU(words, lane)
	ran, err := t.s.Sort(words, lane)
	return verdict("sort", ran, err, func() bool { return bytes.Equal(words.Data, want.Data) })
}

func (t selfTest) partition(width int64) error {
	const count, buckets = 10007, 40
	words := t.words(width, count)
	splitters, onCPU := sortedOnCPU(words.Slice(0, buckets-1), buckets-1), clone(words)
	starts, want := make([]int64, buckets+1), make([]int64, buckets+1)
	kernel.Partition(onCPU, clone(words), splitters, want)
	ran, err := t.s.Partition(words, splitters, starts)
	return verdict("partition", ran, err, func() bool { return slices.Equal(starts, want) })
}

func (t selfTest) heldLane(width int64) error {
	const count = 10007
	holder, err := t.s.card.session(4 * count * 16)
	if err != nil {
		return err
	}
	defer holder.Close()
	words := t.words(width, count)
	want := sortedOnCPU(words, count)
	ran, err := t.s.sortIn(holder, exec.Lane{Length: count, Buffer: clone(words.Slice(0, 3000)), Fill: func(at int64, piece kernel.Words) error {
		copy(piece.Data, words.Slice(at, count).Data)
		return nil
	}})
	if ran {
		ran, err = t.s.get(holder, 7, words.Slice(7, count))
	}
	return verdict("sort of a whole lane", ran, err, func() bool { return bytes.Equal(words.Slice(7, count).Data, want.Slice(7, count).Data) })
}

func (t selfTest) topK(d chunk.DType, lanes, lane int64) error {
	const first, k = 1 << 33, 40
	codec, elements := kernel.NewCodec(d, lanes%2 == 0, kernel.Pairs), t.words(d.Size(), lanes*lane)
	best, pairs := make([]kernel.Pair, lanes*k), kernel.Words{Data: make([]byte, 16*lane), Width: 16}
	var want []kernel.Pair
	for i := range lanes {
		codec.Encode(pairs.Data, elements.Slice(i*lane, (i+1)*lane).Data, first)
		want = append(want, strided.As[kernel.Pair](sortedOnCPU(pairs, lane).Data)[:k]...)
	}
	ran, err := t.s.TopK(best, elements.Data, &codec, lane, first, k)
	return verdict("topk", ran, err, func() bool { return slices.Equal(best, want) })
}

func (t selfTest) gather(size int64) error {
	src, shape, offsets := t.words(size, 26).Data, chunk.Shape{3, 5}, []int64{18, -2, 6, -1, 0, 5, 2, 2}
	dst, fills := make([]byte, shape.Size()*size), src[24*size:]
	ran, err := t.s.Gather(dst, src[:24*size], size, shape, offsets, fills)
	return verdict("gather", ran, err, func() bool { return isGathered(dst, src, size, shape, offsets, fills, shape.Size()) })
}

// testProducts reports whether the card multiplies at all. Its inner axis is so short that the tolerance rules out TF32.
func testProducts(s *Session) (bool, error) {
	const rows, columns, inner, k = 5, 1031, 16, 7
	random, codec := rand.New(rand.NewPCG(1, 1)), kernel.NewCodec(chunk.Float32, true, kernel.Pairs)
	matrix := func(length int64, order []int) strided.Array {
		elements := make([]float32, length*inner)
		for i := range elements {
			elements[i] = float32(random.NormFloat64())
		}
		return strided.Ordered(strided.BytesOf(elements), 4, chunk.Shape{length, inner}, order)
	}
	orders, results := [][]int{nil, {1, 0}}, make([]byte, 4*rows*columns)
	for fold := exec.KeepRows; fold <= exec.NaNMaxOfRows; fold++ {
		p := exec.Product{Rows: matrix(rows, orders[fold%2]), Columns: matrix(columns, orders[fold/2%2]), Fold: fold, First: 1 << 33, K: k, Codec: &codec}
		whole := checkOf(results, p, columns)
		ran, err := s.Multiply(results, p)
		if !ran && err == nil && fold == exec.KeepRows {
			return false, nil
		} else if err := verdict("product", ran, err, whole.passes); err != nil {
			return false, err
		}
	}
	return true, nil
}
