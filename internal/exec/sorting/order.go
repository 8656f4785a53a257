// Package sorting holds the nodes behind sort, argsort and topk. A lane is one line of elements along the axis. Inside
// this package that axis is the last, and the others are the leading axes.
//
// Lanes that fit a task's workspace are sorted there. Longer ones go through a sample sort (external.go), are counted
// if their elements have 8 or 16 bits (counting.go), or are sorted whole on a GPU (card.go). One pass finds the first
// few of a long lane (select.go), or a few ranks of it (bands.go).
package sorting

import (
	"fmt"
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/kernel"
	"outcore/internal/exec/strided"
	"outcore/internal/exec/view"
)

// sorting says how a node's elements become words, and what is made of the sorted words.
type sorting struct {
	name           string
	encode, decode kernel.Codec
	positions      bool
}

func newSorting(name string, d chunk.DType, descending bool, form kernel.Form, positions bool) sorting {
	codec := kernel.NewCodec(d, descending, form)
	return sorting{name, codec, codec, positions}
}

// ofWords returns the sorting of a node that holds the words of s already.
func (s sorting) ofWords() sorting {
	s.encode = kernel.NewCodec(s.encode.WordType(), false, kernel.Keys)
	return s
}

func (s sorting) result() chunk.DType {
	if s.positions {
		return chunk.Int64
	}
	return s.decode.DType
}

// finish writes the results of sorted words. They take no more room than the words.
func (s sorting) finish(results []byte, words kernel.Words) {
	if s.positions {
		s.decode.Positions(strided.As[int64](results), words.Data)
	} else {
		s.decode.Values(results, words.Data)
	}
}

// deliver writes the results of every so many sorted words to dst, by way of scratch if need be.
func (s sorting) deliver(dst strided.Array, words kernel.Words, step int64, scratch []byte) {
	if results, dense := dst.Bytes(); dense && step == 1 {
		s.finish(results, words)
		return
	}
	s.finish(scratch, words)
	strided.Copy(dst, strided.Dense(scratch, dst.Size, chunk.Shape{words.Len()}).Slice(0, 0, step, dst.Len()))
}

// sortWords is kernel.Sort, on the task's device if that is wanted.
func sortWords(t *exec.Task, op exec.Offloader, words, scratch kernel.Words, lane, from, to int64) error {
	over, err := t.Offload.Try(op, int64(len(words.Data)), func(d exec.Device) (bool, error) { return d.Sort(words, lane) })
	if !over {
		kernel.Sort(words, scratch, lane, from, to)
	}
	return err
}

func (lanes) Pays() bool     { return true }
func (partition) Pays() bool { return true }
func (buckets) Pays() bool   { return true }
func (selection) Pays() bool { return false }

// sorted returns the results for each lane of x, in order.
func (s sorting) sorted(b *exec.Builder, x *exec.Node) *exec.Node {
	if s.tallies(b, x) {
		return s.tallied(b, x)
	}
	if l := (lanes{sorting: s}); l.fit(b, x) {
		return l.node(b, x)
	}
	return s.external(b, x)
}

// alongLast applies an operation on the last axis to any axis.
func alongLast(b *exec.Builder, x *exec.Node, axis int, do func(x *exec.Node) *exec.Node) *exec.Node {
	type key struct {
		x    *exec.Node
		axis int
	}
	last := x.Rank() - 1
	moved := b.Once(key{x, axis}, func() *exec.Node { return view.MoveAxis(b, x, axis, last) })
	return view.MoveAxis(b, do(moved), last, axis)
}

// Sort sorts along an axis. NaN is last in both directions.
func Sort(b *exec.Builder, x *exec.Node, axis int, descending bool) *exec.Node {
	return alongLast(b, x, axis, func(x *exec.Node) *exec.Node {
		return newSorting("sort", x.DType, descending, kernel.Keys, false).sorted(b, b.SpillIfHeavy(x))
	})
}

// CheckRanked reports whether Argsort and TopK can number the elements of an axis.
func CheckRanked(d chunk.DType, length int64) error {
	limit := int64(1) << 62
	if d == chunk.Float64 {
		limit = kernel.MaxPairs
	}
	if length > limit {
		return fmt.Errorf("an axis of %d elements is above the limit of %d for %v", length, limit, d)
	}
	return nil
}

// rankedForm returns the narrowest words that order the lanes of x stably.
func rankedForm(x *exec.Node) kernel.Form {
	if x.Size() <= 4 && laneLength(x) <= math.MaxUint32+1 {
		return kernel.Packed
	}
	return kernel.Pairs
}

// Argsort returns the positions that sort an axis, with ties in the order of their positions.
func Argsort(b *exec.Builder, x *exec.Node, axis int, descending bool) *exec.Node {
	return alongLast(b, x, axis, func(x *exec.Node) *exec.Node {
		return newSorting("argsort", x.DType, descending, rankedForm(x), true).sorted(b, b.SpillIfHeavy(x))
	})
}

// TopK returns the first k positions of Argsort, or the elements at them.
func TopK(b *exec.Builder, x *exec.Node, axis int, k int64, descending, positions bool) *exec.Node {
	return alongLast(b, x, axis, func(x *exec.Node) *exec.Node {
		exact := newSorting("topk", x.DType, descending, kernel.Pairs, positions)
		inMemory := lanes{newSorting("topk", x.DType, descending, rankedForm(x), positions), !positions}
		if !x.StreamsInPartOfWorkspace() || !selectable(b, x, k) {
			x = b.SpillIfHeavy(x)
		}
		var all *exec.Node
		switch {
		case selectable(b, x, k):
			all = exact.ofWords().sorted(b, candidates(b, x, exact.encode, k))
		case inMemory.fit(b, x):
			all = inMemory.node(b, x)
		default:
			all = exact.external(b, x)
		}
		return view.Slice(b, all, x.Rank()-1, 0, 1, k)
	})
}

func laneLength(x *exec.Node) int64 { return x.Shape[x.Rank()-1] }

// leading returns all but the last of a shape's or region's axes.
func leading[S ~[]E, E any](axes S) S { return slices.Clip(axes[:len(axes)-1]) }

// extend returns leading axes with more after them.
func extend[S ~[]E, E any](axes S, more ...E) S { return append(slices.Clip(axes), more...) }

// alongLanes returns x in a form that is efficient to read in stretches of one lane, limit elements at a time.
func alongLanes(b *exec.Builder, x *exec.Node, stretch, limit int64) *exec.Node {
	return b.Align(x, extend(strided.Ones(x.Rank()-1), stretch), limit)
}

// eachLane calls do with the leading region of each lane of r in turn, and the lane's part of dst as one axis. The
// lane is the last inner axes of r.
func eachLane(r chunk.Region, inner int, dst strided.Array, do func(lane chunk.Region, dst strided.Array) error) error {
	lead := r[:len(r)-inner]
	for box := range strided.Cells(lead.Shape(), strided.Ones(len(lead))) {
		places := dst.Box(box)
		places.Axes = places.Axes[len(lead):]
		if err := do(lead.Sub(box), places); err != nil {
			return err
		}
	}
	return nil
}
