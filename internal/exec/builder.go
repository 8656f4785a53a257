package exec

import (
	"cmp"
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Budget is the bytes that one task may hold. It is split three ways.
type Budget int64

// MaxBudget is the most that a task is given, however much memory there is.
const MaxBudget Budget = 2 << 30

// Tile returns the most that a task's result may take.
func (b Budget) Tile() int64 { return int64(b) * 35 / 100 &^ 63 }

// Work returns the size of the workspace of a task's one heavy node.
func (b Budget) Work() int64 { return int64(b) * 45 / 100 &^ 63 }

// Light returns the bytes that the buffered nodes on a path share.
func (b Budget) Light() int64 { return int64(b) * 20 / 100 &^ 63 }

// Block returns the usual size of a stored block.
func (b Budget) Block() int64 { return min(4<<20, int64(b)/12) }

const (
	// runBytes is the shortest contiguous read or write that costs little more than its bytes.
	runBytes = 8 << 10
	// shortReadBytes is the shortest read of a file that is worth making so that a result can be written in long runs.
	shortReadBytes = 1536
	// writeBytes is the shortest write that fills the page cache at full speed. A tile with shorter rows is made larger.
	writeBytes = 64 << 10
	// tileBytes is the usual size of a task's result, and touchBytes the most that it should read to make it.
	tileBytes  = 16 << 20
	touchBytes = 96 << 20
	// A node beyond these is spilled, so that a long program neither starves its buffers nor takes exponential time.
	maxDepth  = 32
	maxPaths  = 512
	maxHeight = 256
)

// LargeChunkError says that a job's chunks do not fit its tasks, and would fit larger ones.
type LargeChunkError struct{ error }

// TooLarge returns an error as a LargeChunkError: anything that a task must hold whole counts as a chunk.
func TooLarge(err error) error { return LargeChunkError{err} }

// MemoryFor returns about the --memory with which one thread's tasks have some times this budget.
func (b Budget) MemoryFor(times float64) uint64 { return uint64(float64(b)*times*1.4) + 80<<20 }

// Builder makes nodes for one plan.
type Builder struct {
	Budget
	// Float32Products lets a product of float32 multiply in float32 within blocks of its inner axis.
	Float32Products bool
	Card            Card

	// Unfused keeps each elementwise step a node of its own.
	Unfused bool

	plan   Plan
	probes int
	stages int
	notes  map[string]int // by pass
	memo   map[any]*Node
	inputs map[string]*packedInput
}

// NewBuilder returns a builder for tasks of a budget.
func NewBuilder(budget Budget) *Builder {
	return &Builder{Budget: budget, plan: Plan{Budget: budget}, notes: map[string]int{}, memo: map[any]*Node{}, inputs: map[string]*packedInput{}}
}

// Add completes a node. A node without elements becomes a constant, so no Op meets an empty tensor as its own.
func (b *Builder) Add(n Node) *Node {
	x := complete(n)
	if x.depth > min(maxDepth, int(b.Light()>>10)) || x.paths > maxPaths || x.height > maxHeight {
		return b.Spill(x)
	}
	return x
}

func complete(n Node) *Node {
	if n.Shape.Size() == 0 {
		n = Node{DType: n.DType, Shape: n.Shape, Op: constant{}}
	}
	grain := strided.Ones(n.Rank())
	for axis, length := range n.Grain {
		grain[axis] = max(min(length, n.Shape[axis]), 1)
	}
	n.Grain, n.depth, n.paths, n.height = grain, 0, 0, 0
	for _, input := range n.Inputs {
		n.Heavy = n.Heavy || input.Heavy
		n.depth, n.height = max(n.depth, input.depth), max(n.height, input.height+1)
		n.paths += input.paths
	}
	if n.paths = max(n.paths, 1); n.Buffered {
		n.depth++
	}
	return &n
}

// Once returns the node that build made for an equal key, and calls it if there is none.
func (b *Builder) Once(key any, build func() *Node) *Node {
	if b.memo[key] == nil {
		n := build()
		b.memo[key] = n
	}
	return b.memo[key]
}

// Warn adds a remark for the user to the plan.
func (b *Builder) Warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(b.plan.Warnings, warning) {
		b.plan.Warnings = append(b.plan.Warnings, warning)
	}
}

// Note records a decision of one of the planner's passes.
func (b *Builder) Note(pass string, applied bool, format string, args ...any) {
	if b.notes[pass] == maxNotes {
		b.plan.MoreNotes++
	} else if note := (Note{pass, applied, fmt.Sprintf(format, args...)}); !slices.Contains(b.plan.Notes, note) {
		b.plan.Notes = append(b.plan.Notes, note)
		b.notes[pass]++
	}
}

// Run returns the smallest box that is efficient to read or write in a dense array.
func (b *Builder) Run(shape chunk.Shape, order []int, d chunk.DType) chunk.Shape {
	return strided.Run(shape, order, max(min(runBytes, int64(b.Budget)/256)/d.Size(), 1))
}

// SpillIfHeavy returns x, spilled if it is heavy: a node that may be read many times, in any boxes, under a heavy one.
func (b *Builder) SpillIfHeavy(x *Node) *Node {
	if !x.Heavy {
		return x
	}
	if view, ok := x.Op.(Rebaser); ok && x.Shape.Size() > x.Inputs[0].Shape.Size()/2 { // other views of it then share the spill
		return view.Over(b, x, b.SpillIfHeavy(x.Inputs[0]))
	}
	return b.Spill(x)
}

// Bufferable returns x, spilled if it is heavy, does not stream, and has too large a grain for a node that buffers it.
func (b *Builder) Bufferable(x *Node) *Node {
	if x.Grain.Size()*x.Size() > b.Light()/4 && !x.Streams() {
		return b.SpillIfHeavy(x)
	}
	return x
}

// Spill returns a node with the elements of x that an earlier stage has written.
func (b *Builder) Spill(x *Node) *Node {
	if x.IsSpill() {
		return x
	}
	return b.Once(x, func() *Node { return b.spill(x, b.tile(x, x.Grain, nil, tileBytes), nil) })
}

// Align returns a node with the elements of x that is efficient to read in boxes that cover want and have at most
// limit elements. If x is not, it is shuffled: read in its own grain, and spilled with the wanted axes innermost.
func (b *Builder) Align(x *Node, want chunk.Shape, limit int64) *Node {
	slack := int64(2) // halving a run costs less than another pass
	rigid := x.Heavy && !x.Streams()
	if rigid {
		slack = 1
	}
	both := strided.Cover(x.Grain, want).Size()
	if both/slack <= limit || both == want.Size() || both == x.Grain.Size() && !rigid {
		return x
	}
	order := make([]int, x.Rank())
	for axis := range order {
		order[axis] = axis
	}
	wanted := func(axis int) float64 { return float64(want[axis]) / float64(x.Grain[axis]) }
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(wanted(i), wanted(j)) })
	type shuffle struct {
		x     *Node
		order string
	}
	return b.Once(shuffle{x, fmt.Sprint(order)}, func() *Node {
		if parts := b.wholeParts(x); parts != nil { // such tiles spare the stage that would unpack an input first
			tile := b.tile(x, parts, order, 2*tileBytes)
			if strided.Cover(b.Run(tile, order, x.DType), want).Size() <= limit {
				return b.spill(x, tile, order)
			}
		}
		return b.spill(x, b.tile(x, x.Grain, order, 2*tileBytes), order)
	})
}

// tile returns a multiple of grain of about target bytes, grown along the axes from the last of order, and smaller
// where each element is much work.
func (b *Builder) tile(x *Node, grain chunk.Shape, order []int, target int64) chunk.Shape {
	shape, cell := slices.Clone(x.Shape), slices.Clone(grain)
	if x.Heavy { // more grains, so that less is repeated at the edges
		target = max(target, min(4*grain.Size()*x.Size(), 4*tileBytes))
	}
	for i, axis := range order {
		shape[i], cell[i] = x.Shape[axis], grain[axis]
	}
	for limit := target / x.Size(); ; limit /= 2 {
		fitted := strided.Fit(shape, cell, min(max(limit, grain.Size()), b.Tile()/x.Size()))
		tile := slices.Clone(fitted)
		for i, axis := range order {
			tile[axis] = fitted[i]
		}
		if x.Shape.Size() == 0 || limit <= grain.Size() {
			return tile
		}
		if read, made := b.touched(x, chunk.Whole(tile)); read+made <= touchBytes {
			return tile
		}
	}
}
