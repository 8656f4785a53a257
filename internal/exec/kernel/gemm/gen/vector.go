package main

import "fmt"

// The products with a vector wait on memory, so they only have AVX2. Both take four lines of the matrix at a time,
// convert them to float64, and go along them four elements at a time, so 4 must divide both of their numbers.

// loadLines puts the matrix and its stride in SI and R9, three strides in R12, the number of lines in R10 and their
// length in R11, the vector in DX and the sums in BX.
func loadLines() {
	emit("MOVQ lines_matrix(DI), SI")
	emit("MOVQ lines_vector(DI), DX")
	emit("MOVQ lines_sums(DI), BX")
	for i, field := range []string{"stride", "count", "length"} {
		emit("MOVQ lines_%s(DI), R%d", field, 9+i)
	}
	emit("LEAQ (R9)(R9*2), R12")
}

// along repeats a step for each four elements of the four lines at SI, which it loads into Y0 to Y3. CX is their index.
func along(size int, step func()) {
	emit("MOVQ SI, AX")
	emit("XORQ CX, CX")
	label("step")
	for i := range 4 {
		conversion{size, 8}.load(line(i, "AX", "R9", "R12"), i)
	}
	step()
	emit("ADDQ $%d, AX", 4*size)
	emit("ADDQ $4, CX")
	emit("CMPQ CX, R11")
	emit("JL step")
}

func nextLines() {
	emit("LEAQ (SI)(R9*4), SI")
	emit("SUBQ $4, R10")
	emit("JG lines")
	leave()
}

// dots adds to each sum the dot product of a line and the vector.
func dots(size int) {
	function(fmt.Sprint("dots", 8*size), 0)
	loadLines()
	label("lines")
	for i := range 4 {
		emit("VXORPD Y%d, Y%[1]d, Y%[1]d", 4+i)
	}
	along(size, func() {
		emit("VMOVUPD (DX)(CX*8), Y8")
		for i := range 4 {
			emit("VFMADD231PD Y8, Y%d, Y%d", i, 4+i)
		}
	})
	emit("VHADDPD Y5, Y4, Y0")
	emit("VHADDPD Y7, Y6, Y1")
	emit("VPERM2F128 $0x20, Y1, Y0, Y2")
	emit("VPERM2F128 $0x31, Y1, Y0, Y3")
	emit("VADDPD Y3, Y2, Y0")
	emit("VADDPD (BX), Y0, Y0")
	emit("VMOVUPD Y0, (BX)")
	emit("ADDQ $32, BX")
	nextLines()
}

// addLines adds to the sums each line times its element of the vector.
func addLines(size int) {
	function(fmt.Sprint("addLines", 8*size), 0)
	loadLines()
	label("lines")
	for i := range 4 {
		emit("VBROADCASTSD %d(DX), Y%d", 8*i, 4+i)
	}
	along(size, func() {
		emit("VMOVUPD (BX)(CX*8), Y8")
		for i := range 4 {
			emit("VFMADD231PD Y%d, Y%d, Y8", 4+i, i)
		}
		emit("VMOVUPD Y8, (BX)(CX*8)")
	})
	emit("ADDQ $32, DX")
	nextLines()
}
