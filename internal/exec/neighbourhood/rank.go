package neighbourhood

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// rankAmong returns the rank of the step's result among the elements that its footprint selects.
func (s Step) rankAmong(count int64, d chunk.DType) (int, error) {
	switch {
	case count == 0 && (s.ranks() || d != chunk.Bool):
		return 0, errEmptyFootprint
	case s.Kind == Min:
		return 0, nil
	case s.Kind == Max:
		return int(count - 1), nil
	case s.Kind == Percentile:
		return int(min(int64(float64(count)*s.Percentile/100), count-1)), nil
	case s.Rank < -count || s.Rank >= count:
		return 0, fmt.Errorf("the rank %d is out of bounds for a footprint that selects %d elements", s.Rank, count)
	}
	return int((s.Rank + count) % count), nil
}

const (
	// maxWires is the most elements that a selection network takes.
	maxWires = 1024
	// exchangeBytes is how many bytes a comparator gets through while one element of a sorted window is exchanged.
	exchangeBytes = 1024
)

// ranking returns the pass that picks the element of a rank among those at some offsets, in the quicker of two ways. A
// network compares many windows at a time. A sorted window has only to exchange the elements at its ends.
func ranking(t *exec.Task, footprint chunk.Shape, b block, offsets []int64, rank int) pass {
	axis := 0
	for a, n := range footprint {
		if n >= footprint[axis] {
			axis = a
		}
	}
	if wires := len(offsets); wires <= maxWires {
		type key struct{ wires, rank int }
		n, _ := exec.Remember(t, key{wires, rank}, func() (*network, error) { return newNetwork(wires, rank), nil })
		if int64(len(n.gates)/2)*b.dtype.Size() <= footprint.Size()/footprint[axis]*exchangeBytes {
			return n.pass(b, offsets)
		}
	}
	switch b.dtype {
	case chunk.Int8:
		return sliding[int8](b, axis, offsets, rank)
	case chunk.Int16:
		return sliding[int16](b, axis, offsets, rank)
	case chunk.Int32:
		return sliding[int32](b, axis, offsets, rank)
	case chunk.Int64:
		return sliding[int64](b, axis, offsets, rank)
	case chunk.Uint16:
		return sliding[uint16](b, axis, offsets, rank)
	case chunk.Uint32:
		return sliding[uint32](b, axis, offsets, rank)
	case chunk.Uint64:
		return sliding[uint64](b, axis, offsets, rank)
	case chunk.Float32:
		return sliding[float32](b, axis, offsets, rank)
	case chunk.Float64:
		return sliding[float64](b, axis, offsets, rank)
	}
	return sliding[uint8](b, axis, offsets, rank)
}

// network is the part of a sorting network that one rank depends on. Its slots are its inputs, and then registers.
type network struct {
	gates     []gate
	result    int32 // the slot that ends up with the rank's element
	registers []byte
	strip     int // the bytes in a register
}

// gate writes the lesser or the greater of two slots to a third.
type gate struct {
	dst, a, b int32
	greater   bool
}

// mergeExchange returns the comparators of Batcher's sort of some wires (Knuth, algorithm 5.2.2 M).
func mergeExchange(wires int) (pairs [][2]int) {
	top := 1 << (bits.Len(uint(wires-1)) - 1)
	for p := top; p > 0; p /= 2 {
		for q, r, d := top, 0, p; d > 0; q, r, d = q/2, p, q-p {
			for i := range wires - d {
				if i&p == r {
					pairs = append(pairs, [2]int{i, i + d})
				}
			}
		}
	}
	return pairs
}

func newNetwork(wires, rank int) *network {
	pairs := mergeExchange(wires)
	needed, outputs := make([]bool, wires), make([][2]bool, len(pairs))
	needed[rank] = true
	for i, pair := range slices.Backward(pairs) {
		if outputs[i] = [2]bool{needed[pair[0]], needed[pair[1]]}; outputs[i] != [2]bool{} {
			needed[pair[0]], needed[pair[1]] = true, true
		}
	}
	// Each wire owns a register, and its value is there once it has been compared. One more is spare.
	holds, owns, spare := make([]int32, wires), make([]int32, wires), int32(2*wires)
	for wire := range holds {
		holds[wire], owns[wire] = int32(wire), int32(wires+wire)
	}
	n := &network{strip: min(max((32<<10)/wires&^255, 1<<10), 4<<10)}
	for i, pair := range pairs {
		a, b := holds[pair[0]], holds[pair[1]]
		if low := pair[0]; outputs[i][0] {
			n.gates = append(n.gates, gate{spare, a, b, false})
			holds[low], owns[low], spare = spare, spare, owns[low]
		}
		if high := pair[1]; outputs[i][1] {
			n.gates = append(n.gates, gate{owns[high], a, b, true})
			holds[high] = owns[high]
		}
	}
	n.result, n.registers = holds[rank], make([]byte, (wires+1)*n.strip)
	return n
}

func (n *network) pass(b block, offsets []int64) pass {
	lesser, greater, size := comparer(Min, b.dtype), comparer(Max, b.dtype), b.dtype.Size()
	slots := make([][]byte, 2*len(offsets)+1)
	for i := range len(offsets) + 1 {
		slots[len(offsets)+i] = n.registers[i*n.strip:]
	}
	strip := func(at, bytes int64) {
		for i, offset := range offsets {
			slots[i] = b.work[at+offset*size:]
		}
		for _, g := range n.gates {
			compare := lesser
			if g.greater {
				compare = greater
			}
			compare(slots[g.dst][:bytes], slots[g.a][:bytes], slots[g.b][:bytes])
		}
		copy(b.work[at:at+bytes], slots[n.result])
	}
	return func(box chunk.Shape) {
		for at, count := range b.runs(box) {
			for from, end := at*size, (at+count)*size; from < end; from += int64(n.strip) {
				strip(from, min(int64(n.strip), end-from))
			}
		}
	}
}

// sliding moves a sorted window along each lane of an axis.
func sliding[T cmp.Ordered](b block, axis int, offsets []int64, rank int) pass {
	strides, elements, window := flatStrides(b.shape), strided.As[T](b.work), make([]T, len(offsets))
	step := strides[axis]
	var leaving, entering []int64 // as the window moves on by a step
	for _, offset := range offsets {
		if _, stays := slices.BinarySearch(offsets, offset-step); !stays {
			leaving = append(leaving, offset)
		}
		if _, held := slices.BinarySearch(offsets, offset+step); !held {
			entering = append(entering, offset+step)
		}
	}
	return func(box chunk.Shape) {
		for at := range Offsets(box.With(axis, 1), strides) {
			for i, offset := range offsets {
				window[i] = elements[at+offset]
			}
			slices.Sort(window)
			for left := box[axis] - 1; left >= 0; left, at = left-1, at+step {
				result := pick(window, rank)
				for i := 0; i < len(leaving) && left > 0; i++ {
					exchange(window, elements[at+leaving[i]], elements[at+entering[i]])
				}
				elements[at] = result
			}
		}
	}
}

// pick returns the element of a rank in a sorted window, or its NaN, which sorts first. The window does not tell the
// two zeros apart, so the sign of either is dropped.
func pick[T cmp.Ordered](window []T, rank int) (zero T) {
	if cmp.Less(window[0], window[rank]) && !(window[0] < window[rank]) {
		return window[0]
	}
	return window[rank] + zero
}

// exchange replaces one element of a sorted window, and keeps it sorted.
func exchange[T cmp.Ordered](window []T, old, fresh T) {
	from, _ := slices.BinarySearch(window, old)
	to, _ := slices.BinarySearch(window, fresh)
	if to > from {
		to--
		copy(window[from:to], window[from+1:])
	} else {
		copy(window[to+1:], window[to:from])
	}
	window[to] = fresh
}
