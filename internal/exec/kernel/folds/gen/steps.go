package main

import (
	"fmt"

	"outcore/chunk"
)

// Predicates of VCMPPS and VCMPPD. The negated ones hold for a NaN.
const (
	unordered         = 0x03
	ordered           = 0x07
	notLessOrEqual    = 0x16
	notGreaterOrEqual = 0x19
)

// step is how one kind of fold takes a vector of elements into its accumulators.
type step struct {
	kind        string
	dtype       chunk.DType
	accumulator int64 // size
	constants   func()
	apply       func(source, acc string)
}

func steps(d chunk.DType) []step {
	if d.Kind() != chunk.Float {
		return []step{integerSum(d), realSum(d), extreme("Min", d, false, false), extreme("Max", d, true, false)}
	}
	return []step{
		floatSum("Sum", d), floatSum("NaNSum", d), count(d),
		extreme("Min", d, false, false), extreme("Max", d, true, false),
		extreme("NaNMin", d, false, true), extreme("NaNMax", d, true, true),
	}
}

// extend loads integers into wider lanes. A bool that is not 0 becomes 1, which Y12 holds in each lane.
func extend(d chunk.DType, source string, size int64, register string) {
	sign := "Z"
	if d.Kind() == chunk.Signed {
		sign = "S"
	}
	if d.Size() == size {
		emit("VMOVDQU %s, %s", source, register)
	} else {
		emit("VPMOV%sX%s%s %s, %s", sign, integerSuffix(d.Size()), integerSuffix(size), source, register)
	}
	if d == chunk.Bool {
		emit("VPMINUB %c12, %s, %[2]s", register[0], register)
	}
}

const onesInBytes = 0x0101010101010101

func boolConstants(d chunk.DType) func() {
	return func() {
		if d == chunk.Bool {
			constant(onesInBytes, 12)
		}
	}
}

func integerSum(d chunk.DType) step {
	return step{"Sum", d, 8, boolConstants(d), func(source, acc string) {
		extend(d, source, 8, "Y8")
		emit("VPADDQ Y8, %s, %[1]s", acc)
	}}
}

// realSum adds integers as float64. AVX2 converts only int32, so the halves of a wider integer are put in the mantissas
// of 2^52 and 2^84, which are then subtracted. That rounds once, as a conversion does.
func realSum(d chunk.DType) step {
	if d.Size() < 4 || d == chunk.Int32 {
		return step{"RealSum", d, 8, boolConstants(d), func(source, acc string) {
			extend(d, source, 4, "X8")
			emit("VCVTDQ2PD X8, Y8")
			emit("VADDPD %s, Y8, %[1]s", acc)
		}}
	}
	constants := func() {
		high := uint64(0x4530000000000000)
		if d.Kind() == chunk.Signed {
			high |= 1 << 31
		}
		constant(0x4330000000000000, 12)
		constant(high, 13)
		constant(high|1<<20, 14)
	}
	return step{"RealSum", d, 8, constants, func(source, acc string) {
		extend(d, source, 8, "Y8")
		emit("VPBLENDD $0x55, Y8, Y12, Y9")
		emit("VPSRLQ $32, Y8, Y8")
		emit("VPXOR Y13, Y8, Y8")
		emit("VSUBPD Y14, Y8, Y8")
		emit("VADDPD Y9, Y8, Y8")
		emit("VADDPD %s, Y8, %[1]s", acc)
	}}
}

// loadDoubles puts four floats in Y8.
func loadDoubles(d chunk.DType, source string) {
	if d == chunk.Float32 {
		emit("VCVTPS2PD %s, Y8", source)
	} else {
		emit("VMOVUPD %s, Y8", source)
	}
}

func floatSum(kind string, d chunk.DType) step {
	return step{kind, d, 8, func() {}, func(source, acc string) {
		if loadDoubles(d, source); kind == "NaNSum" {
			emit("VCMPPD $%d, Y8, Y8, Y9", ordered)
			emit("VANDPD Y9, Y8, Y8")
		}
		emit("VADDPD %s, Y8, %[1]s", acc) // of two NaNs, the element's stays
	}}
}

func count(d chunk.DType) step {
	return step{"Count", d, 8, func() {}, func(source, acc string) {
		loadDoubles(d, source)
		emit("VCMPPD $%d, Y8, Y8, Y8", ordered)
		emit("VPSUBQ Y8, %s, %[1]s", acc)
	}}
}

func extremeName(greatest bool) string {
	if greatest {
		return "MAX"
	}
	return "MIN"
}

// integerExtreme returns the instruction for integers of up to 32 bits.
func integerExtreme(d chunk.DType, greatest bool) string {
	sign := "U"
	if d.Kind() == chunk.Signed {
		sign = "S"
	}
	return "VP" + extremeName(greatest) + sign + integerSuffix(d.Size())
}

// compareQuads marks in Y9 the 64-bit integers of Y8 that beat those of best. Y15 holds their sign bit.
func compareQuads(d chunk.DType, best string, greatest bool) {
	x := "Y8"
	if d.Kind() == chunk.Unsigned {
		emit("VPXOR Y15, Y8, Y9")
		emit("VPXOR Y15, %s, Y10", best)
		x, best = "Y9", "Y10"
	}
	if greatest {
		emit("VPCMPGTQ %s, %s, Y9", best, x)
	} else {
		emit("VPCMPGTQ %s, %s, Y9", x, best)
	}
}

func extreme(kind string, d chunk.DType, greatest, skipNaN bool) step {
	constants := func() {
		if d == chunk.Uint64 {
			constant(1<<63, 15)
		}
	}
	return step{kind, d, d.Size(), constants, func(source, acc string) {
		switch {
		case d.Kind() == chunk.Float: // the instruction keeps the accumulator if either is NaN
			suffix, suspect := floatSuffix(d.Size()), "Y8"
			if skipNaN {
				suspect = acc
			}
			emit("VMOVDQU %s, Y8", source)
			emit("VCMP%s $%d, %s, %[3]s, Y9", suffix, unordered, suspect)
			emit("V%s%s %s, Y8, %[3]s", extremeName(greatest), suffix, acc)
			emit("VBLENDV%s Y9, Y8, %s, %[2]s", suffix, acc)
		case d.Size() == 8:
			emit("VMOVDQU %s, Y8", source)
			compareQuads(d, acc, greatest)
			emit("VBLENDVPD Y9, Y8, %s, %[1]s", acc)
		default:
			emit("%s %s, %s, %[3]s", integerExtreme(d, greatest), source, acc)
		}
	}}
}

// sumBytes adds up a multiple of 32 bytes, eight to a lane and instruction. Signed bytes are raised by 128 for that.
func sumBytes(d chunk.DType) {
	function("sumBytes"+goNames[d], "(src *byte, n int64) int64", 24, "byteSums", fmt.Sprint("chunk.", goNames[d]))
	emit("MOVQ src+0(FP), SI")
	emit("MOVQ n+8(FP), CX")
	emit("VPXOR Y0, Y0, Y0")
	emit("VPXOR Y1, Y1, Y1")
	switch d {
	case chunk.Bool:
		constant(onesInBytes, 12)
	case chunk.Int8:
		constant(onesInBytes<<7, 12)
	}
	label("loop")
	switch d {
	case chunk.Bool:
		emit("VPMINUB (SI), Y12, Y8")
	case chunk.Int8:
		emit("VPXOR (SI), Y12, Y8")
	default:
		emit("VMOVDQU (SI), Y8")
	}
	emit("VPSADBW Y1, Y8, Y8")
	emit("VPADDQ Y8, Y0, Y0")
	emit("ADDQ $32, SI")
	emit("SUBQ $32, CX")
	emit("JG loop")
	emit("VEXTRACTI128 $1, Y0, X1")
	emit("VPADDQ X1, X0, X0")
	emit("VPEXTRQ $1, X0, BX")
	emit("VMOVQ X0, AX")
	emit("ADDQ BX, AX")
	if d == chunk.Int8 {
		emit("MOVQ n+8(FP), CX")
		emit("SHLQ $7, CX")
		emit("SUBQ CX, AX")
	}
	emit("MOVQ AX, ret+16(FP)")
	leave()
}
