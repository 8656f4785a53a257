package main

import "fmt"

// shuffle makes each 16 bytes of the destination from as many runs of 16 bytes of the source as it has inputs. Each run
// has a mask that says which of its bytes go where, and zeroes the rest.
func shuffle(inputs int) {
	function(fmt.Sprint("shuffle", inputs), 56)
	emit("MOVQ dst+0(FP), DI")
	emit("MOVQ src+8(FP), SI")
	emit("MOVQ masks+16(FP), AX")
	emit("MOVQ dstStep+24(FP), R8")
	emit("MOVQ srcStep+32(FP), R9")
	emit("MOVQ gap+40(FP), R10")
	emit("MOVQ count+48(FP), CX")
	for i := range inputs {
		emit("VMOVDQU %d(AX), X%d", 16*i, 2+i)
	}
	label("next")
	emit("VMOVDQU (SI), X0")
	emit("VPSHUFB X2, X0, X0")
	emit("MOVQ SI, AX")
	for i := 1; i < inputs; i++ {
		emit("ADDQ R10, AX")
		emit("VMOVDQU (AX), X1")
		emit("VPSHUFB X%d, X1, X1", 2+i)
		emit("VPOR X1, X0, X0")
	}
	emit("VMOVDQU X0, (DI)")
	emit("ADDQ R9, SI")
	emit("ADDQ R8, DI")
	emit("DECQ CX")
	emit("JG next")
	emit("RET")
}
