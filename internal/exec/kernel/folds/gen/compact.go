package main

import "fmt"

// These kernels move some elements to the front of their own buffer. Each takes a multiple of 16 elements, and stores
// whole vectors, never past those that it has loaded. SI is the buffer, DX the next element, and BX the number kept.

func startCompacting(name, signature string, argumentBytes int, table, level string, size int64) {
	function(fmt.Sprint(name, 8*size, level), signature, argumentBytes, table, fmt.Sprintf("{cpu.%s, %d}", level, size))
	emit("MOVQ elements+0(FP), SI")
	emit("MOVQ n+8(FP), CX")
	emit("XORL BX, BX")
	emit("XORL DX, DX")
}

// finishCompacting counts the bits of AX as kept, and goes on to the next vector.
func finishCompacting(lanes int64, results ...string) {
	emit("POPCNTL AX, AX")
	emit("ADDQ AX, BX")
	emit("ADDQ $%d, DX", lanes)
	emit("CMPQ DX, CX")
	emit("JL loop")
	for _, result := range results {
		emit("MOVQ %s", result)
	}
	leave()
}

const compressSignature = "(elements *byte, n int64, mask *byte) int64"

// compressAVX2 looks up, by eight bits of the mask, the order that brings the kept lanes to the front. An element of
// 64 bits is two lanes.
func compressAVX2(size int64) {
	startCompacting("compress", compressSignature, 32, "compressors", "AVX2", size)
	emit("MOVQ mask+16(FP), DI")
	emit("LEAQ ·keptFirst(SB), R8")
	emit("VPXOR X7, X7, X7")
	if size == 2 {
		constant(0x0202020202020202, 12)
		constant(0x0100010001000100, 13)
	}
	label("loop")
	if size == 8 {
		emit("VMOVD (DI)(DX*1), X0")
		emit("VPUNPCKLBW X0, X0, X0")
	} else {
		emit("VMOVQ (DI)(DX*1), X0")
	}
	emit("VPCMPEQB X7, X0, X0")
	emit("VPMOVMSKB X0, AX")
	emit("XORL $0xffff, AX")
	switch size {
	case 1:
		emit("VMOVQ (R8)(AX*8), X1")
		emit("VMOVQ (SI)(DX*1), X0")
		emit("VPSHUFB X1, X0, X0")
		emit("VMOVQ X0, (SI)(BX*1)")
	case 2:
		emit("VPMOVZXBW (R8)(AX*8), X1")
		emit("VPMULLW X12, X1, X1")
		emit("VPADDW X13, X1, X1")
		emit("VMOVDQU (SI)(DX*2), X0")
		emit("VPSHUFB X1, X0, X0")
		emit("VMOVDQU X0, (SI)(BX*2)")
	default:
		permuteKept(size)
	}
	finishCompacting(min(32/size, 8), "BX, ret+24(FP)")
}

// permuteKept stores the next 32-bit lanes that AX marks, and leaves a bit in AX for each element kept.
func permuteKept(size int64) {
	emit("VPMOVZXBD (R8)(AX*8), Y1")
	emit("VPERMD (SI)(DX*%d), Y1, Y0", size)
	emit("VMOVDQU Y0, (SI)(BX*%d)", size)
	if size == 8 {
		emit("ANDL $0x55, AX")
	}
}

// compressAVX512 widens bytes and 16-bit words, as only later processors compress those.
func compressAVX512(size int64) {
	startCompacting("compress", compressSignature, 32, "compressors", "AVX512", size)
	emit("MOVQ mask+16(FP), DI")
	label("loop")
	if size == 8 {
		emit("VMOVQ (DI)(DX*1), X0")
	} else {
		emit("VMOVDQU (DI)(DX*1), X0")
	}
	emit("VPTESTMB X0, X0, K1")
	if size < 4 {
		emit("VPMOVZX%sD (SI)(DX*%d), Z0", integerSuffix(size), size)
		emit("VPCOMPRESSD Z0, K1, Z0")
		half := map[int64]string{1: "X0", 2: "Y0"}[size]
		emit("VPMOVD%s Z0, %s", integerSuffix(size), half)
		emit("VMOVDQU %s, (SI)(BX*%d)", half, size)
	} else {
		emit("VMOVDQU64 (SI)(DX*%d), Z0", size)
		storeCompressed(size)
	}
	emit("KMOVW K1, AX")
	finishCompacting(min(64/size, 16), "BX, ret+24(FP)")
}

// storeCompressed stores the lanes of Z0 that K1 marks. Compressing straight to memory is far slower on some processors.
func storeCompressed(size int64) {
	emit("VPCOMPRESS%s Z0, K1, Z0", integerSuffix(size))
	emit("VMOVDQU64 Z0, (SI)(BX*%d)", size)
}

// startSieve puts the bounds in vector registers 2 and 3, and clears R9, which counts the words below them.
func startSieve(level, register string, size int64) {
	startCompacting("between", "(elements *byte, n, low, high int64) (below, kept int64)", 48, "sieves", level, size)
	for i, bound := range []string{"low+16(FP)", "high+24(FP)"} {
		emit("MOVQ %s, AX", bound)
		emit("VMOVQ AX, X0")
		emit("VPBROADCAST%s X0, %s%d", integerSuffix(size), register, 2+i)
	}
	emit("XORL R9, R9")
}

func betweenAVX2(size int64) {
	startSieve("AVX2", "Y", size)
	emit("LEAQ ·keptFirst(SB), R8")
	label("loop")
	emit("VMOVDQU (SI)(DX*%d), Y0", size)
	emit("VPCMPGT%s Y0, Y2, Y4", integerSuffix(size))
	emit("VPCMPGT%s Y3, Y0, Y5", integerSuffix(size))
	emit("VMOVMSK%s Y4, AX", floatSuffix(size))
	emit("POPCNTL AX, AX")
	emit("ADDQ AX, R9")
	emit("VPOR Y4, Y5, Y5")
	emit("VMOVMSKPS Y5, AX")
	emit("XORL $0xff, AX")
	permuteKept(size)
	finishCompacting(32/size, "R9, below+32(FP)", "BX, kept+40(FP)")
}

func betweenAVX512(size int64) {
	const less, lessOrEqual, greaterOrEqual = 1, 2, 5
	startSieve("AVX512", "Z", size)
	label("loop")
	emit("VMOVDQU64 (SI)(DX*%d), Z0", size)
	emit("VPCMP%s $%d, Z2, Z0, K2", integerSuffix(size), less)
	emit("KMOVW K2, AX")
	emit("POPCNTL AX, AX")
	emit("ADDQ AX, R9")
	emit("VPCMP%s $%d, Z2, Z0, K1", integerSuffix(size), greaterOrEqual)
	emit("VPCMP%s $%d, Z3, Z0, K1, K1", integerSuffix(size), lessOrEqual)
	storeCompressed(size)
	emit("KMOVW K1, AX")
	finishCompacting(64/size, "R9, below+32(FP)", "BX, kept+40(FP)")
}
