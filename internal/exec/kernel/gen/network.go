package main

import (
	"fmt"
	"math/bits"
)

// network is a bitonic sorting network being written. In memory, word i is lane i%lanes of rows[i/lanes]. A step writes its
// result to the spare register and then renames it, which saves a move.
type network struct {
	target
	rows                     []string
	spare, temp, index, mask string
}

func (t target) network(registers int) {
	n := network{target: t, spare: t.reg(registers), temp: t.reg(registers + 1), index: t.reg(registers + 2), mask: t.reg(registers + 3)}
	for i := range registers {
		n.rows = append(n.rows, t.reg(i))
	}
	function(fmt.Sprintf("sort%dx%d%s", t.bits, registers, t.name()), 24)
	emit("MOVQ dst+0(FP), DI")
	emit("MOVQ src+8(FP), SI")
	n.load()
	if t.avx512 && registers > 1 {
		n.sortByColumns()
	} else {
		n.sortByRows()
	}
	n.eachRow(func(offset int, row string, full bool) {
		switch {
		case full:
			emit("%s %s, %d(DI)", t.move(), row, offset)
		case t.avx512:
			emit("VMOVDQU%d %s, K1, %d(DI)", t.bits, row, offset)
		default:
			emit("VPMASKMOV%s %s, %s, %d(DI)", t.suffix(), row, n.mask, offset)
		}
	})
	leave()
}

func (n *network) sortByRows() {
	for size := 2; size <= len(n.rows)*n.lanes(); size *= 2 {
		n.step(size - 1)
		for distance := size / 4; distance > 0; distance /= 2 {
			n.step(distance)
		}
	}
}

// eachRow calls do for each row. The first half are full, or a smaller network would have been chosen. For the others,
// the lanes that hold one of the n words are marked in K1 or the mask register.
func (n *network) eachRow(do func(offset int, row string, full bool)) {
	emit("MOVQ n+16(FP), AX")
	emit("VMOVQ AX, X%s", map[bool]string{false: "15", true: "31"}[n.avx512])
	emit("VPBROADCAST%s X%s, %s", n.suffix(), map[bool]string{false: "15", true: "31"}[n.avx512], n.index)
	for i, row := range n.rows {
		full := i < len(n.rows)/2
		if !full {
			positions := n.table(func(lane, part int) int { return (i*n.lanes() + lane) * (1 - part) })
			emit("VPCMPGT%s %s, %s, %s", n.suffix(), positions, n.index, map[bool]string{false: n.mask, true: "K1"}[n.avx512])
		}
		do(i*n.bytes(), row, full)
	}
}

// load reads the words, and fills the lanes past them with the greatest word.
func (n *network) load() {
	greatest := n.table(func(_, part int) int { return map[bool]int{false: -1, true: 1<<31 - 1}[part == n.bits/32-1] })
	emit("%s %s, %s", n.move(), greatest, n.temp)
	n.eachRow(func(offset int, row string, full bool) {
		switch {
		case full:
			emit("%s %d(SI), %s", n.move(), offset, row)
		case n.avx512:
			emit("VMOVDQA64 %s, %s", n.temp, row)
			emit("VMOVDQU%d %d(SI), K1, %s", n.bits, offset, row)
		default:
			emit("VPMASKMOV%s %d(SI), %s, %s", n.suffix(), offset, n.mask, row)
			emit("VPBLENDVB %s, %s, %s, %s", n.mask, row, n.temp, row)
		}
	})
}

// step orders every word i with word i^x.
func (n *network) step(x int) {
	within, across := x%n.lanes(), x/n.lanes()
	parts := within * n.bits / 32
	if parts >= 4 {
		emit("%s %s, %s", n.move(), n.exchange(within), n.index)
	}
	permute := func(from, to string) {
		if parts >= 4 {
			emit("VPERMD %s, %s, %s", from, n.index, to)
		} else {
			emit("VPSHUFD $%d, %s, %s", 0xe4^parts*0x55, from, to)
		}
	}
	if across == 0 {
		n.orderLanes(1<<(bits.Len(uint(x))-1), permute)
		return
	}
	for i := range n.rows {
		if j := i ^ across; i < j {
			if within != 0 { // the row stays reversed: it is bitonic either way
				permute(n.rows[j], n.rows[j])
			}
			n.orderRows(i, j)
		}
	}
}

// orderRows leaves the lesser of each lane in row i and the greater in row j.
func (n *network) orderRows(i, j int) {
	a, b := n.rows[i], n.rows[j]
	switch {
	case n.avx512: // the greater is a^b^lesser, which runs on a port that minimum does not
		emit("VPMINS%s %s, %s, %s", n.suffix(), a, b, n.spare)
		emit("VPTERNLOGD $0x96, %s, %s, %s", a, n.spare, b)
	case n.bits == 32:
		emit("VPMINSD %s, %s, %s", a, b, n.spare)
		emit("VPMAXSD %s, %s, %s", a, b, b)
	default:
		emit("VPCMPGTQ %s, %s, %s", b, a, n.mask)
		emit("VBLENDVPD %s, %s, %s, %s", n.mask, b, a, n.spare)
		emit("VBLENDVPD %s, %s, %s, %s", n.mask, a, b, b)
	}
	n.rows[i], n.spare = n.spare, a
}

// orderLanes orders each lane with its partner, and gives the greater word to the lane whose number has the bit upper.
func (n *network) orderLanes(upper int, permute func(from, to string)) {
	greater := 0
	for lane := range n.lanes() {
		greater |= min(lane&upper, 1) << lane
	}
	if n.avx512 {
		emit("MOVL $%d, AX", greater)
		emit("KMOVW AX, K1")
	}
	for i, row := range n.rows {
		permute(row, n.temp)
		switch {
		case n.avx512:
			emit("VPMINS%s %s, %s, %s", n.suffix(), row, n.temp, n.spare)
			emit("VPTERNLOG%s $0x96, %s, %s, K1, %s", n.suffix(), row, n.temp, n.spare)
		case n.bits == 32:
			emit("VPMINSD %s, %s, %s", row, n.temp, n.spare)
			emit("VPMAXSD %s, %s, %s", row, n.temp, n.temp)
			emit("VPBLENDD $%d, %s, %s, %s", greater, n.temp, n.spare, n.spare)
		default:
			emit("VPCMPGTQ %s, %s, %s", n.temp, row, n.mask)
			emit("VPXOR %s, %s, %s", n.table(func(lane, _ int) int { return -(greater >> lane & 1) }), n.mask, n.mask)
			emit("VBLENDVPD %s, %s, %s, %s", n.mask, n.temp, row, n.spare)
		}
		n.rows[i], n.spare = n.spare, row
	}
}
