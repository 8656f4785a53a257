package main

import "math/bits"

// sortByColumns sorts with word i in lane i/len(rows) of rows[i%len(rows)], and transposes at the end. Most steps of a
// network order near neighbours, which then lie in different registers and need no shuffle. It takes AVX-512's
// permutations of two registers.
func (n *network) sortByColumns() {
	rows := len(n.rows)
	n.sortEachColumn()
	for lanes := 2; lanes <= n.lanes(); lanes *= 2 {
		n.mergeLanes(lanes)
		for distance := rows / 2; distance > 0; distance /= 2 {
			for i := range rows {
				if i&distance == 0 {
					n.orderRows(i, i+distance)
				}
			}
		}
	}
	for range bits.Len(uint(rows)) - 1 {
		n.interleave()
	}
}

// sortEachColumn is Batcher's odd-even merge sort.
func (n *network) sortEachColumn() {
	rows := len(n.rows)
	for sorted := 1; sorted < rows; sorted *= 2 {
		for distance := sorted; distance > 0; distance /= 2 {
			for first := distance % sorted; first+distance < rows; first += 2 * distance {
				for i := first; i < first+distance; i++ {
					if i/(2*sorted) == (i+distance)/(2*sorted) {
						n.orderRows(i, i+distance)
					}
				}
			}
		}
	}
}

// mergeLanes takes those steps of a bitonic merge of some lanes that order words of different lanes. They stay within
// each row and its mirror image. The words of such a pair are numbered by lane, the second row's after the first's. Each
// step permutes them so that partners face each other, and only the end of the merge puts them back.
func (n *network) mergeLanes(lanes int) {
	home := make([]int, 2*n.lanes())
	for word := range home {
		home[word] = word
	}
	held := home
	for upper := lanes / 2; upper > 0; upper /= 2 {
		partner := upper
		if upper == lanes/2 {
			partner = n.lanes() + lanes - 1
		}
		var lesser, greater []int
		for _, word := range home {
			if word&upper == 0 {
				lesser, greater = append(lesser, word), append(greater, word^partner)
			}
		}
		facing := append(lesser, greater...)
		n.permutePairs(held, facing, true)
		held = facing
	}
	n.permutePairs(held, home, false)
}

// permutePairs rearranges the words of each row and its mirror image, and orders the two rows if asked to.
func (n *network) permutePairs(from, to []int, order bool) {
	place := make([]int, len(from))
	for i, word := range from {
		place[word] = i
	}
	n.loadPermutation(func(i int) int { return place[to[i]] })
	for i := range len(n.rows) / 2 {
		mirror := len(n.rows) - 1 - i
		if n.permute(i, mirror); order {
			n.orderRows(i, mirror)
		}
	}
}

// interleave zips the first half of the rows with the second, as one round of a transpose.
func (n *network) interleave() {
	n.loadPermutation(func(i int) int { return i/2 + i%2*n.lanes() })
	var zipped []string
	for i, half := 0, len(n.rows)/2; i < half; i++ {
		n.permute(i, i+half)
		zipped = append(zipped, n.rows[i], n.rows[i+half])
	}
	n.rows = zipped
}

// loadPermutation prepares permute, given where in two rows each of their words is to come from. The second result
// overwrites the second row, so its table counts from that one.
func (n *network) loadPermutation(source func(i int) int) {
	parts := n.bits / 32
	emit("VMOVDQU64 %s, %s", n.table(func(lane, part int) int { return source(lane)*parts + part }), n.index)
	emit("VMOVDQU64 %s, %s", n.table(func(lane, part int) int { return (source(n.lanes()+lane)^n.lanes())*parts + part }), n.mask)
}

func (n *network) permute(i, j int) {
	a, b := n.rows[i], n.rows[j]
	emit("VMOVDQA64 %s, %s", a, n.spare)
	emit("VPERMT2D %s, %s, %s", b, n.index, n.spare)
	emit("VPERMT2D %s, %s, %s", a, n.mask, b)
	n.rows[i], n.spare = n.spare, a
}
