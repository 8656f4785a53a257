package main

import "fmt"

// conversion is the sizes of the floats that are read and written. Packing waits on memory, so it only has AVX2.
type conversion struct{ from, to int }

func (c conversion) name(kernel string) string {
	return fmt.Sprintf("%s%dTo%d", kernel, 8*c.from, 8*c.to)
}

// load fills a vector register with converted elements.
func (c conversion) load(address string, register int) {
	if c.from < c.to {
		emit("VCVTPS2PD %s, Y%d", address, register)
	} else {
		emit("VMOVUPS %s, Y%d", address, register)
	}
}

// loadOne loads one converted element into X0.
func (c conversion) loadOne(address string) {
	emit("%s %s, X0", moveOne(c.from), address)
	if c.from < c.to {
		emit("VCVTSS2SD X0, X0, X0")
	}
}

func moveOne(size int) string {
	if size == 4 {
		return "VMOVSS"
	}
	return "VMOVSD"
}

// loadPlane puts a plane's destination and its stride in BX and R8, its source and its stride in SI and R9, its lines
// in R10 and their length in R11.
func loadPlane() {
	emit("MOVQ plane_dst(DI), BX")
	emit("MOVQ plane_src(DI), SI")
	for i, field := range []string{"dstStride", "srcStride", "lines", "length"} {
		emit("MOVQ plane_%s(DI), R%d", field, 8+i)
	}
}

// linesAhead is how far ahead a copy prefetches, as short lines that are far apart defeat the processor's own guesses.
const linesAhead = 16

// copyRows copies each line of the source to a line of the destination.
func (c conversion) copyRows() {
	lanes := 32 / c.to
	from, to := fmt.Sprintf("(SI)(AX*%d)", c.from), fmt.Sprintf("(BX)(AX*%d)", c.to)
	function(c.name("copy"), 0)
	loadPlane()
	emit("LEAQ -%d(R11), R12", lanes)
	emit("IMUL3Q $%d, R9, R13", linesAhead)
	emit("ADDQ SI, R13")
	label("line")
	emit("XORQ AX, AX")
	emit("TESTQ R12, R12")
	emit("JL element")
	label("vector")
	emit("PREFETCHT1 (R13)(AX*%d)", c.from)
	c.load(from, 0)
	emit("VMOVUPS Y0, %s", to)
	emit("ADDQ $%d, AX", lanes)
	emit("CMPQ AX, R12")
	emit("JLE vector")
	emit("JMP more")
	label("element")
	c.loadOne(from)
	emit("%s X0, %s", moveOne(c.to), to)
	emit("INCQ AX")
	label("more")
	emit("CMPQ AX, R11")
	emit("JL element")
	emit("ADDQ R8, BX")
	emit("ADDQ R9, SI")
	emit("ADDQ R9, R13")
	emit("DECQ R10")
	emit("JNZ line")
	leave()
}

// transpose copies each line of the source to a column of the destination. It takes four elements at a time from as
// many lines as fill a register, so both numbers must divide the plane's.
func (c conversion) transpose() {
	lines := 32 / c.to
	function(c.name("transpose"), 0)
	loadPlane()
	emit("LEAQ (R9)(R9*2), R12")
	emit("LEAQ (R8)(R8*2), R13")
	label("lines")
	emit("MOVQ SI, AX")
	emit("MOVQ BX, DX")
	emit("MOVQ R11, CX")
	label("block")
	if c.to == 4 {
		transposeSingles()
	} else {
		c.transposeDoubles()
	}
	for i := range 4 {
		emit("VMOVUPS Y%d, %s", i, line(i, "DX", "R8", "R13"))
	}
	emit("ADDQ $%d, AX", 4*c.from)
	emit("LEAQ (DX)(R8*4), DX")
	emit("SUBQ $4, CX")
	emit("JG block")
	emit("ADDQ $32, BX")
	emit("LEAQ (SI)(R9*%d), SI", lines)
	emit("SUBQ $%d, R10", lines)
	emit("JG lines")
	leave()
}

// line returns the address of one of four lines, given registers with the first, the stride, and three strides.
func line(i int, first, stride, thrice string) string {
	return "(" + first + ")" + []string{"", "(" + stride + "*1)", "(" + stride + "*2)", "(" + thrice + "*1)"}[i]
}

// transposeSingles leaves in Y0 to Y3 the four columns of the eight lines at AX.
func transposeSingles() {
	emit("LEAQ (AX)(R9*4), R14")
	for i := range 4 {
		emit("VMOVUPS %s, X%d", line(i, "AX", "R9", "R12"), i)
		emit("VINSERTF128 $1, %s, Y%d, Y%[2]d", line(i, "R14", "R9", "R12"), i)
	}
	for i := 0; i < 4; i += 2 {
		emit("VUNPCKLPS Y%d, Y%d, Y%d", i+1, i, 4+i)
		emit("VUNPCKHPS Y%d, Y%d, Y%d", i+1, i, 5+i)
	}
	for i := range 2 {
		emit("VUNPCKLPD Y%d, Y%d, Y%d", 6+i, 4+i, 2*i)
		emit("VUNPCKHPD Y%d, Y%d, Y%d", 6+i, 4+i, 2*i+1)
	}
}

// transposeDoubles leaves in Y0 to Y3 the four columns of the four lines at AX.
func (c conversion) transposeDoubles() {
	for i := range 4 {
		c.load(line(i, "AX", "R9", "R12"), i)
	}
	for i := 0; i < 4; i += 2 {
		emit("VUNPCKLPD Y%d, Y%d, Y%d", i+1, i, 4+i)
		emit("VUNPCKHPD Y%d, Y%d, Y%d", i+1, i, 5+i)
	}
	for i := range 2 {
		emit("VPERM2F128 $0x20, Y%d, Y%d, Y%d", 6+i, 4+i, i)
		emit("VPERM2F128 $0x31, Y%d, Y%d, Y%d", 6+i, 4+i, 2+i)
	}
}
