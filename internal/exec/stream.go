package exec

import (
	"math"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Streamer is a heavy Op that is still efficient in boxes somewhat smaller than its grain, and holds none of the workspace
// between reads. Its reader can therefore take its elements as they are computed, with no spill between them.
type Streamer interface {
	// SharesWorkspace reports whether it makes do with what its reader leaves of the workspace, or may need all of it.
	SharesWorkspace() bool
}

// Streams reports whether a node is heavy only because of Streamers, and those between leave the workspace alone.
func (n *Node) Streams() bool { return n.streamsFrom(func(Streamer) bool { return true }) }

// StreamsInPartOfWorkspace is Streams for a reader that holds some of the workspace itself.
func (n *Node) StreamsInPartOfWorkspace() bool { return n.streamsFrom(Streamer.SharesWorkspace) }

func (n *Node) streamsFrom(suits func(Streamer) bool) bool {
	if streamer, ok := n.Op.(Streamer); ok {
		return suits(streamer)
	}
	_, isView := n.Op.(Rebaser)
	if !n.Heavy || !isView && !n.Buffered {
		return false
	}
	streams := false
	for _, input := range n.Inputs {
		if input.Heavy {
			if streams = input.streamsFrom(suits); !streams {
				break
			}
		}
	}
	return streams
}

// grainWithin returns the grain to cut a box by, into pieces of at most limit elements. A Streamer has weighed its halos
// against the length of its reads, so its grain is halved along each axis in turn, and keeps its proportions.
func (n *Node) grainWithin(box chunk.Shape, limit int64) chunk.Shape {
	if n.Grain.Size() <= limit || !n.Streams() {
		return n.Grain
	}
	grain := make(chunk.Shape, len(box))
	for axis := range grain {
		grain[axis] = min(n.Grain[axis], box[axis])
	}
	for axis := 0; grain.Size() > limit; axis = (axis + 1) % len(grain) {
		grain[axis] = strided.CeilDiv(grain[axis], 2)
	}
	return grain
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
