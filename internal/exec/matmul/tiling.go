package matmul

import (
	"math"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

const (
	// mostArea is the results in a grain. Reading and packing their operands then takes a few percent of the time.
	mostArea = 1024 * 2048
	// leastArea is the results in a grain however short the inner axis is. They stay in cache for their reader.
	leastArea = 256 * 256
	// oblong is how many times as long as it is wide a thin grain is, so that the small operand is seldom read again.
	oblong = 16
	// leastSplit is the shortest side that is halved for the sake of more tasks.
	leastSplit = 1024
	// fewTasks is how many a product has, if it can, so that each thread gets some.
	fewTasks = 8
	// A segment reads about segmentBytes of the operands, or sums about segmentTerms terms.
	segmentBytes = 64 << 20
	segmentTerms = 6 << 30
	// leastSegment is the shortest segment of the inner axis.
	leastSegment = 256
)

// area returns the most results of some type in a grain. A node that buffers them has room for about one.
func (p product) area(b *exec.Builder, d chunk.DType) int64 {
	side := 32 * min(p.inner, mostArea)
	return max(min(mostArea, b.Light()/2/d.Size(), max(side*side, leastArea)), 1)
}

func squareRoot(n int64) int64 { return int64(math.Sqrt(float64(n))) }

// evenly returns the size of the fewest equal parts of a length that have at most some elements.
func evenly(length, most int64) int64 { return strided.CeilDiv(length, strided.CeilDiv(length, most)) }

// grain returns the smallest box of the result that is efficient to compute as type d.
func (p product) grain(b *exec.Builder, inputs []*exec.Node, shape chunk.Shape, d chunk.DType) chunk.Shape {
	area, down, across := p.area(b, d), len(shape)-2, len(shape)-1
	grain := strided.Cover(inputs[0].Grain, inputs[1].Grain)
	leftGrain, _ := p.grainOf(inputs, 0)
	rightGrain, _ := p.grainOf(inputs, 1)
	rows := min(shape[down], area/min(shape[across], squareRoot(2*area)))
	columns := min(shape[across], area/rows)
	grain[down] = evenly(shape[down], min(rows, max(oblong*columns, leftGrain)))
	grain[across] = evenly(shape[across], min(columns, max(oblong*rows, rightGrain)))
	if isWholeTriangle := p.symmetric && grain[down]*grain[across] == shape[down]*shape[across]; !isWholeTriangle {
		shareOut(shape, grain)
	}
	wanted := grain.Size()
	if !slices.Equal(inputs[0].Shape[:down], inputs[1].Shape[:down]) { // several matrices have an operand in common
		long := min(max(shape[down], shape[across]), area)
		wanted = max(wanted, oblong*long*long)
	}
	return strided.Fit(shape, grain, min(wanted, area))
}

// shareOut shortens the long sides of a grain until there are enough grains, and an even number if there are few.
func shareOut(shape, grain chunk.Shape) {
	for {
		axis := len(shape) - 2 // long rows are better to write
		if grain[axis] < leastSplit && grain[axis+1] > 2*grain[axis] {
			axis++
		}
		count, parts := chunk.Grid{Shape: shape, Cell: grain}.Len(), strided.CeilDiv(shape[axis], grain[axis])
		switch {
		case count < fewTasks && grain[axis] >= leastSplit:
			parts *= 2
		case count < 4*fewTasks && count%2 == 1 && parts > 1 && grain[axis] >= leastSplit/2:
			parts++
		default:
			return
		}
		grain[axis] = strided.CeilDiv(shape[axis], parts)
	}
}

// segmentFor returns the length of the segments of the inner axis. There is only one if the grains make enough tasks of
// a bearable length, and there are never so many that their sums rival the operands in size.
func (p product) segmentFor(b *exec.Builder, inputs []*exec.Node, shape, grain chunk.Shape) int64 {
	const longestTask = 32 // segments
	rank, terms := len(shape), chunk.Whole(slices.Concat(grain, chunk.Shape{p.inner}))
	var bytes float64
	for i, x := range inputs {
		bytes += volume(p.source(inputs, i, terms).Shape()) * float64(x.Size())
	}
	count := max(bytes/float64(min(segmentBytes, 4*int64(b.Budget))), volume(terms.Shape())/segmentTerms)
	if p.symmetric && grain[rank-1] == shape[rank-1] {
		count /= 2
	}
	if enough := (chunk.Grid{Shape: shape, Cell: grain}).Len() >= fewTasks/2; enough && count < longestTask {
		return p.inner
	}
	rows, columns := float64(shape[rank-2]), float64(shape[rank-1])
	count = min(count, float64(p.inner)/max(8*rows*columns/(rows+columns), leastSegment))
	segments := max(int64(count), 1)
	if segments > 2 {
		segments = strided.CeilDiv(segments, 4) * 4
	}
	return strided.CeilDiv(p.inner, segments)
}

const (
	// cacheBytes is how much a block takes if it is no more efficient for being larger, so that it stays in cache.
	cacheBytes = 512 << 10
	// mostSide and mostDepth are the longest sides of a block that make it more efficient.
	mostSide  = 2048
	mostDepth = 1024
)

// block returns how many terms along each axis are worked on at a time. Their buffers, whose size bytes gives, fit room.
func (p product) block(inputs []*exec.Node, terms chunk.Shape, room int64, bytes func(block chunk.Shape) int64) chunk.Shape {
	rows, columns, inner := len(terms)-3, len(terms)-2, len(terms)-1
	// The operand with the longer side goes by in pieces. Each is long enough to repay reading the other again.
	long, short := 0, min(terms[rows], terms[columns], mostSide)
	if terms[columns] > terms[rows] {
		long = 1
	}
	ownGrain, innerGrain := p.grainOf(inputs, long)
	block := strided.Ones(len(terms))
	block[rows], block[columns], block[inner] = short, short, min(32*short, mostDepth)
	block[rows+long] = max(min(max(4*short, 16), mostSide), ownGrain)
	if short < 64 { // reading is most of the work
		block[inner] = max(block[inner], innerGrain)
	}
	if !p.symmetric && terms[inner] < 32 { // writing is
		block[rows] = min(block[rows], max(32*terms[inner], cacheBytes/8/terms[columns]))
	}
	for axis, length := range terms {
		block[axis] = min(block[axis], length)
	}
	for bytes(block) > room && block.Size() > 1 {
		longest := slices.Index(block, slices.Max(block))
		if 4*block[inner] > block[longest] && block[inner] > 1 {
			longest = inner
		}
		block[longest] = strided.CeilDiv(block[longest], 2)
	}
	order := []int{inner, rows + long}
	if p.innerFirst[long] {
		slices.Reverse(order)
	}
	for axis := rows - 1; axis >= 0; axis-- {
		order = append(order, axis)
	}
	for _, axis := range order {
		for block[axis] < terms[axis] {
			larger := block.With(axis, min(2*block[axis], terms[axis]))
			if bytes(larger) > min(room, max(cacheBytes, bytes(block)*9/8)) {
				break
			}
			block = larger
		}
	}
	for axis, length := range terms {
		block[axis] = evenly(length, block[axis])
	}
	return block
}
