package exec

import (
	"maps"
	"slices"

	"outcore/chunk"
)

// fewTiles is the most tiles that Prune follows one by one.
const fewTiles = 1024

// Prune drops the tiles of spills that nothing reads, as when a corner of a result is printed, and returns how many.
// The stages are the last that a plan will have, as a longer plan might read more of them.
func Prune(stages []*Stage) (dropped int64) {
	wanted := map[*Stage]map[int64]bool{} // the stages of a scan have the same tiles, under its leader
	want := func(leaf *Node, r chunk.Region) {
		op, spilled := leaf.Op.(*spill)
		if !spilled {
			return
		}
		leader := op.stage.Leader()
		if wanted[leader] == nil {
			wanted[leader] = map[int64]bool{}
		}
		tiles := wanted[leader]
		for o := range op.stage.Grid.Overlaps(r) {
			if tiles[o.Cell] = true; len(tiles) > fewTiles || int64(len(tiles)) == op.stage.Grid.Len() {
				break
			}
		}
	}
	for _, s := range slices.Backward(stages) {
		if tiles := wanted[s.Leader()]; s.OnlySpills() && len(tiles) <= fewTiles && int64(len(tiles)) < s.Grid.Len() {
			s.only = append([]int64{}, slices.Sorted(maps.Keys(tiles))...)
			dropped += s.Grid.Len() - s.Tasks()
		}
		resolved := func(leaf *Node, r chunk.Region) { want(s.resolve(leaf), r) }
		if s.only == nil {
			s.Node.walk(chunk.Whole(s.Node.Shape), false, resolved)
		}
		for task := range s.only {
			s.Node.walk(s.Box(int64(task)), false, resolved)
		}
	}
	return dropped
}
