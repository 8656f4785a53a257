package exec

import (
	"math"

	"outcore/chunk"
)

// Streamer is a heavy Op that makes do with what is left of the workspace, and is still efficient in boxes somewhat
// smaller than its grain. Its reader can therefore take its elements as they are computed, with no spill between them.
type Streamer interface {
	// Streams marks the Op.
	Streams()
}

// Streams reports whether a node is heavy only because of Streamers, and those between leave the workspace alone.
func (n *Node) Streams() bool {
	if _, ok := n.Op.(Streamer); ok {
		return true
	}
	_, isView := n.Op.(Rebaser)
	if !n.Heavy || !isView && !n.Buffered {
		return false
	}
	streams := false
	for _, input := range n.Inputs {
		if input.Heavy {
			if streams = input.Streams(); !streams {
				break
			}
		}
	}
	return streams
}

// arithmetic is the leaf that stands for work which reads nothing.
var arithmetic = complete(Node{DType: chunk.Complex128, Shape: chunk.Shape{math.MaxInt64 >> 8}, Op: constant{}})

// GuessArithmetic is for a Guesser that computes for as long as reading some bytes takes. Its tasks are then sized by
// that work as well as by what they read.
func GuessArithmetic(need Need, bytes float64) {
	elements := min(bytes/float64(arithmetic.Size()), float64(arithmetic.Shape[0]/2))
	need(arithmetic, chunk.Region{chunk.Range(0, int64(elements))})
}

// manyTasks is enough tasks to keep a machine's threads evenly busy.
const manyTasks = 32

// Portion returns how many elements of x one task should go through, if that would be some bytes of an input. They are
// fewer where each is much work, and the tasks would be too few to share it out.
func (b *Builder) Portion(x *Node, bytes int64) int64 {
	if !x.Streams() {
		return bytes / x.Size()
	}
	return min(bytes/x.Size(), max(b.tile(x, x.Grain, nil, bytes).Size(), x.Shape.Size()/manyTasks))
}
