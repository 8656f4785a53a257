package main

import "fmt"

// split stores each vector twice: small words first at the front, and large words last at the back.
func (t target) split() {
	size, bytes := t.bits/8, t.bytes()
	function(fmt.Sprint("split", t.bits, t.name()), 40)
	emit("MOVQ words+0(FP), SI")
	emit("MOVQ end+8(FP), DX")
	emit("MOVQ n+16(FP), CX")
	t.broadcast("pivot+24(FP)", t.reg(0))
	emit("MOVQ SI, DI")
	emit("SUBQ $%d, DX", bytes-size)
	emit("XORL BX, BX") // small words so far; the back falls by a vector a turn, and rises by these
	if t.avx512 {
		emit("VMOVDQU64 %s, Z4", t.exchange(t.lanes()-1))
	} else {
		emit("LEAQ ·smallFirst%d(SB), R8", t.bits)
	}
	emit("SUBQ $%d, CX", t.lanes())
	emit("JL rest")
	label("loop")
	emit("%s (SI), %s", t.move(), t.reg(1))
	if t.avx512 {
		emit("VPCMPGT%s Z1, Z0, K1", t.suffix())
		t.compressBoth()
		emit("VMOVDQU64 Z2, (DI)(BX*%d)", size)
	} else {
		emit("VPCMPGT%s Y1, Y0, Y2", t.suffix())
		emit("VMOVMSKP%s Y2, AX", map[int]string{32: "S", 64: "D"}[t.bits])
		emit("LEAQ (AX)(AX*1), R9")
		emit("SHLQ $4, R9")
		emit("VMOVDQU (R8)(R9*1), Y2")
		emit("VPERMD Y1, Y2, Y1")
		emit("VMOVDQU Y1, (DI)(BX*%d)", size)
	}
	emit("%s %s, (DX)(BX*%d)", t.move(), t.reg(1), size)
	emit("POPCNTL AX, AX")
	emit("ADDQ AX, BX")
	emit("ADDQ $%d, SI", bytes)
	emit("SUBQ $%d, DX", bytes)
	emit("SUBQ $%d, CX", t.lanes())
	emit("JGE loop")
	label("rest")
	if t.avx512 {
		t.splitRest()
	}
	emit("MOVQ BX, ret+32(FP)")
	leave()
}

// compressBoth puts the words of Z1 that K1 marks first in Z2, and the others last in Z1. AX gets K1.
func (t target) compressBoth() {
	mask := map[int]string{32: "W", 64: "B"}[t.bits]
	emit("KNOT%s K1, K2", mask)
	emit("KMOV%s K1, AX", mask)
	emit("VPCOMPRESS%s.Z Z1, K1, Z2", t.suffix())
	emit("VPCOMPRESS%s Z1, K2, Z1", t.suffix())
	emit("VPERMD Z1, Z4, Z1")
}

// splitRest splits the part of a vector that remains, which lacks -CX words. K3 marks as many lanes as it has from the
// first, and K4 from the last.
func (t target) splitRest() {
	emit("NEGQ CX")
	emit("MOVL $%d, R9", 1<<t.lanes()-1)
	emit("SHRXL CX, R9, AX")
	emit("KMOVW AX, K3")
	emit("SHLXL CX, R9, AX")
	emit("KMOVW AX, K4")
	emit("VMOVDQU%d.Z (SI), K3, Z1", t.bits)
	emit("VPCMPGT%s Z1, Z0, K3, K1", t.suffix())
	t.compressBoth()
	emit("VMOVDQU%d Z2, K3, (DI)(BX*%d)", t.bits, t.bits/8)
	emit("VMOVDQU%d Z1, K4, (DX)(BX*%d)", t.bits, t.bits/8)
	emit("POPCNTL AX, AX")
	emit("ADDQ AX, BX")
}

// loadRecoding puts the five fields of the recoding at AX in Y8 to Y12, and zero in Y13.
func (t target) loadRecoding() {
	for field := range 5 {
		emit("VPBROADCAST%s %d(AX), Y%d", t.suffix(), field*t.bits/8, 8+field)
	}
	emit("VPXOR Y13, Y13, Y13")
}

// applyRecoding recodes the vector at an offset from SI into Y0.
func (t target) applyRecoding(offset int) {
	emit("VPADD%s %d(SI), Y8, Y0", t.suffix(), offset)
	emit("VPXOR Y9, Y0, Y0")
	emit("VPCMPGT%s Y0, Y13, Y1", t.suffix())
	emit("VPAND Y10, Y1, Y1")
	emit("VPXOR Y11, Y0, Y0")
	emit("VPXOR Y1, Y0, Y0")
	emit("VPADD%s Y12, Y0, Y0", t.suffix())
}

func (t target) recode() {
	function(fmt.Sprint("recode", t.bits), 32)
	emit("MOVQ dst+0(FP), DI")
	emit("MOVQ src+8(FP), SI")
	emit("MOVQ n+16(FP), CX")
	emit("MOVQ r+24(FP), AX")
	t.loadRecoding()
	label("loop")
	t.applyRecoding(0)
	emit("VMOVDQU Y0, (DI)")
	emit("ADDQ $32, SI")
	emit("ADDQ $32, DI")
	emit("SUBQ $%d, CX", t.lanes())
	emit("JG loop")
	leave()
}

func (t target) skip() {
	function(fmt.Sprint("skip", t.bits), 40)
	emit("MOVQ src+0(FP), SI")
	emit("MOVQ n+8(FP), CX")
	emit("MOVQ r+16(FP), AX")
	t.loadRecoding()
	t.broadcast("limit+24(FP)", "Y7")
	emit("XORL BX, BX")
	label("loop")
	emit("SUBQ $%d, CX", 4*t.lanes())
	emit("JL done")
	emit("VPCMPEQD Y2, Y2, Y2")
	for i := range 4 {
		t.applyRecoding(32 * i)
		emit("VPCMPGT%s Y7, Y0, Y0", t.suffix())
		emit("VPAND Y0, Y2, Y2")
	}
	emit("VPMOVMSKB Y2, AX")
	emit("INCL AX")
	emit("JNZ done")
	emit("ADDQ $128, SI")
	emit("ADDQ $%d, BX", 4*t.lanes())
	emit("JMP loop")
	label("done")
	emit("MOVQ BX, ret+32(FP)")
	leave()
}
