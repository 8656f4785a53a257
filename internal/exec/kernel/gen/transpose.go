package main

import "fmt"

// transpose copies a plane of elements of a size, turning the source's rows into the destination's columns. A block is
// as many source rows as fill a register, by as many columns as there are registers for. Each half of a register is
// loaded from a row of its own, so that rounds of interleaving, which stay within the halves, finish the job.
func transpose(size int) {
	width := max(size, 2) // bytes are interleaved in pairs as they are loaded, and move on as one word
	registers := 16 / width
	suffix := map[int]string{2: "WD", 4: "DQ", 8: "QDQ"}[width]
	function(fmt.Sprint("transpose", 8*size), 48)
	emit("MOVQ dst+0(FP), DI")
	emit("MOVQ src+8(FP), SI")
	emit("MOVQ dstStride+16(FP), R8")
	emit("MOVQ srcStride+24(FP), R9")
	emit("MOVQ columns+40(FP), DX")
	label("columns")
	emit("MOVQ rows+32(FP), CX")
	emit("MOVQ SI, AX")
	emit("MOVQ DI, BX")
	label("rows")
	for half := range 2 {
		for i := range registers {
			row := "(AX)"
			if size == 1 {
				emit("VMOVQ (AX), X8")
				emit("VMOVQ (AX)(R9*1), X9")
				emit("VPUNPCKLBW X9, X8, X8")
				row = "X8"
			}
			if half == 0 {
				emit("VMOVDQU %s, X%d", row, i)
			} else {
				emit("VINSERTI128 $1, %s, Y%d, Y%[2]d", row, i)
			}
			emit("LEAQ (AX)(R9*%d), AX", width/size)
		}
	}
	from, to := 0, 8
	for done := 1; done < registers; done, from, to = 2*done, to, from {
		for i := range registers / 2 {
			emit("VPUNPCKL%s Y%d, Y%d, Y%d", suffix, from+i+registers/2, from+i, to+2*i)
			emit("VPUNPCKH%s Y%d, Y%d, Y%d", suffix, from+i+registers/2, from+i, to+2*i+1)
		}
	}
	emit("MOVQ BX, R10")
	for i := range registers {
		emit("VMOVDQU Y%d, (R10)", from+i)
		emit("PREFETCHT0 31(R10)(R8*8)") // the rows are too far apart for the processor to foresee
		emit("ADDQ R8, R10")
	}
	emit("ADDQ $32, BX")
	emit("SUBQ $%d, CX", 32/size)
	emit("JG rows")
	emit("ADDQ $%d, SI", registers*size)
	emit("LEAQ (DI)(R8*%d), DI", registers)
	emit("SUBQ $%d, DX", registers)
	emit("JG columns")
	leave()
}
