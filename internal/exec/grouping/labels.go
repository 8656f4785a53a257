package grouping

import (
	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// labeller is the kernels that read labels of one type. A label's place is its group, counted from the first of a range
// of groups, or their number if it is not among them.
type labeller struct {
	// place writes the place of each label.
	place func(places []uint32, labels []byte, groups chunk.Span)
	// count adds one to the count of each label that has one, from the group first on.
	count func(counts []int64, labels []byte, first int64)
}

type label interface {
	uint8 | uint16 | uint32 | int8 | int16 | int32 | int64
}

// A uint64 that reads as negative is beyond every group too.
var labellers = map[chunk.DType]labeller{
	chunk.Bool: labellerOf[uint8](), chunk.Uint8: labellerOf[uint8](), chunk.Uint16: labellerOf[uint16](), chunk.Uint32: labellerOf[uint32](),
	chunk.Int8: labellerOf[int8](), chunk.Int16: labellerOf[int16](), chunk.Int32: labellerOf[int32](),
	chunk.Int64: labellerOf[int64](), chunk.Uint64: labellerOf[int64](),
}

func labellerOf[T label]() labeller { return labeller{place[T], count[T]} }

func place[T label](places []uint32, labels []byte, groups chunk.Span) {
	first, count := uint64(groups.Start), uint64(groups.Count)
	for i, label := range strided.As[T](labels)[:len(places)] {
		places[i] = uint32(min(uint64(label)-first, count))
	}
}

func count[T label](counts []int64, labels []byte, first int64) {
	rest := strided.As[T](labels)
	add := func(label T) {
		if place := uint64(int64(label) - first); place < uint64(len(counts)) {
			counts[place]++
		}
	}
	for ; len(rest) >= 4; rest = rest[4:] {
		add(rest[0])
		add(rest[1])
		add(rest[2])
		add(rest[3])
	}
	for _, label := range rest {
		add(label)
	}
}
