package expr

import (
	"slices"
	"sort"
)

// Run is some indices along an axis of an input: Count of them, from Start on, by a Step of any sign.
type Run struct {
	Input string `json:"input"`
	Axis  int    `json:"axis"`
	Start int64  `json:"start"`
	Step  int64  `json:"step"`
	Count int64  `json:"count"`
}

// Positions says, for each index along an axis, which index of an input it stands for. An input's coordinates are
// picked by them.
type Positions []Run

// Len returns the number of indices.
func (p Positions) Len() (length int64) {
	for _, r := range p {
		length += r.Count
	}
	return length
}

// with appends a run, as a part of the last one if it goes on from that. So equal positions mostly have equal runs.
func (p Positions) with(r Run) Positions {
	if r.Count == 1 {
		r.Step = 1
	}
	if len(p) == 0 || p.last().Count == 0 {
		return append(p[:max(len(p)-1, 0)], r)
	}
	last, step := p.last(), p.last().Step
	if last.Count == 1 {
		step = r.Start - last.Start
	}
	continues := r.Input == last.Input && r.Axis == last.Axis && r.Start == last.Start+last.Count*step
	if r.Count == 0 {
		return p
	} else if !continues || step == 0 || r.Count > 1 && r.Step != step {
		return append(p, r)
	}
	last.Step, last.Count = step, last.Count+r.Count
	return p
}

func (p Positions) last() *Run { return &p[len(p)-1] }

// slice keeps count positions, from start on, by a step of any sign.
func (p Positions) slice(start, step, count int64) Positions {
	kept, offset := Positions{{Input: p[0].Input, Axis: p[0].Axis, Step: 1}}, int64(0)
	if step < 0 {
		return p.slice(start+(count-1)*step, -step, count).reversed()
	}
	for _, r := range p {
		if within := start - offset; count > 0 && within < r.Count {
			n := min(count, (r.Count-within-1)/step+1)
			kept = kept.with(Run{r.Input, r.Axis, r.Start + within*r.Step, step * r.Step, n})
			start, count = start+n*step, count-n
		}
		offset += r.Count
	}
	return kept
}

func (p Positions) reversed() (reversed Positions) {
	for _, r := range slices.Backward(p) {
		r.Start, r.Step = r.Start+max(r.Count-1, 0)*r.Step, -r.Step
		reversed = reversed.with(r)
	}
	return reversed
}

// take keeps the positions at some indices, of which a negative one counts from the end. It returns nil if one is out
// of bounds.
func (p Positions) take(indices []int64) Positions {
	ends, length := make([]int64, len(p)), int64(0)
	for i, r := range p {
		length += r.Count
		ends[i] = length
	}
	taken := p.slice(0, 1, 0)
	for _, index := range indices {
		if index < -length || index >= length {
			return nil
		} else if index < 0 {
			index += length
		}
		i := sort.Search(len(p), func(i int) bool { return ends[i] > index })
		r := p[i]
		taken = taken.with(Run{r.Input, r.Axis, r.Start + (index-ends[i]+r.Count)*r.Step, 1, 1})
	}
	return taken
}

// maxRuns bounds the memory that joining takes, where a program joins a tensor to itself again and again.
const maxRuns = 1 << 17

// joinPositions returns nil if that takes too many runs.
func joinPositions(parts ...Positions) (joined Positions) {
	for _, p := range parts {
		if len(joined)+len(p) > maxRuns {
			return nil
		}
		for _, r := range p {
			joined = joined.with(r)
		}
	}
	return joined
}
