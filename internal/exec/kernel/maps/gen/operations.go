package main

import (
	"fmt"
	"math"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
)

// The operations that kernels are written in. Each gives the same bits at every level. Operands of type any are what
// value.like takes.

func (a value) isFloat() bool { return a.kind == chunk.Float }
func (a value) avx512() bool  { return a.p.level == cpu.AVX512 }

var (
	integerSuffixes = map[int]string{8: "B", 16: "W", 32: "D", 64: "Q"}
	floatSuffixes   = map[int]string{32: "PS", 64: "PD"}
)

// mnemonic spells an operation for a's type, as in VADDPS and VPADDQ.
func (a value) mnemonic(operation string) string {
	if a.isFloat() {
		return "V" + operation + floatSuffixes[a.bits]
	}
	return "VP" + operation + integerSuffixes[a.bits]
}

func (a value) arithmetic(operation, format string, b any) value {
	return a.apply(form{mnemonic: a.mnemonic(operation), format: format}, b)
}

func (a value) add(b any) value { return a.arithmetic("ADD", "%s + %s", b) }
func (a value) sub(b any) value { return a.arithmetic("SUB", "%s - %s", b) }
func (a value) div(b any) value { return a.arithmetic("DIV", "%s / %s", b) }

// from returns b - a.
func (a value) from(b any) value { return a.like(b).sub(a) }

func (a value) mul(operand any) value {
	switch b := a.like(operand); {
	case a.isFloat(): // the conversion keeps Go from fusing the product with a sum
		return a.arithmetic("MUL", a.goType()+"(%s * %s)", b)
	case a.bits == 8:
		return a.resize(16).mul(b.resize(16)).resize(8)
	case a.bits == 64 && !a.avx512():
		cross := a.shiftRight(32).mulHalves(b).add(a.mulHalves(b.shiftRight(32)))
		return a.mulHalves(b).add(cross.shiftLeft(32))
	default:
		return a.arithmetic("MULL", "%s * %s", b)
	}
}

// mulHalves returns the 64-bit product of the low halves of a and b.
func (a value) mulHalves(b value) value { return a.apply(form{mnemonic: "VPMULUDQ"}, b) }

func (a value) fused(operation, operands string, b, c any) value {
	format := fmt.Sprintf("fma%d(%s)", a.bits, operands)
	result := a.apply(form{mnemonic: "V" + operation + "%d" + floatSuffixes[a.bits], format: format}, b, c)
	a.p.instructions[len(a.p.instructions)-1].role = multiplyAdd
	return result
}

// mulAdd returns a*b + c, mulSub a*b - c, and mulFrom c - a*b, each rounded once.
func (a value) mulAdd(b, c any) value  { return a.fused("FMADD", "%s, %s, %s", b, c) }
func (a value) mulSub(b, c any) value  { return a.fused("FMSUB", "%s, %s, -%s", b, c) }
func (a value) mulFrom(b, c any) value { return a.fused("FNMADD", "-%s, %s, %s", b, c) }

func (a value) viaFloat64(function string) string {
	return fmt.Sprintf("%s(math.%s(float64(%%s)))", a.goType(), function)
}

func (a value) sqrt() value {
	return a.apply(form{mnemonic: a.mnemonic("SQRT"), format: a.viaFloat64("Sqrt")})
}

func (a value) round(mode int, function string) value {
	const quietly = 8
	f := form{a.mnemonic("ROUND"), immediate(mode | quietly), a.viaFloat64(function)}
	if a.avx512() {
		f.mnemonic = a.mnemonic("RNDSCALE")
	}
	return a.apply(f)
}

func (a value) rint() value  { return a.round(0, "RoundToEven") }
func (a value) floor() value { return a.round(1, "Floor") }
func (a value) ceil() value  { return a.round(2, "Ceil") }
func (a value) trunc() value { return a.round(3, "Trunc") }

// atMost and atLeast bound a. If either operand is NaN, they return a.
func (a value) atMost(bound any) value  { return a.bounded("MIN", a.like(bound), value.less) }
func (a value) atLeast(bound any) value { return a.bounded("MAX", a.like(bound), value.greater) }

func (a value) bounded(operation string, bound value, replaces func(value, any) value) value {
	switch {
	case a.p.level == cpu.Go, !a.isFloat() && a.bits == 64 && !a.avx512():
		return replaces(bound, a).choose(bound, a)
	case a.kind == chunk.Signed:
		operation += "S"
	case a.kind == chunk.Unsigned:
		operation += "U"
	}
	return bound.arithmetic(operation, "", a)
}

// logic applies a bitwise operation to numbers, or a logical one to masks.
func (a value) logic(operation, onBits, onMasks string, b any) value {
	f := form{mnemonic: "VP" + operation, format: onBits}
	switch {
	case a.mask && a.avx512():
		return a.apply(form{mnemonic: "K" + operation + "Q"}, b)
	case a.mask:
		f.format = onMasks
		return a.apply(f, b)
	case a.avx512():
		f.mnemonic += "Q"
	}
	return a.unsigned().apply(f, b).as(a.kind)
}

func (a value) and(b any) value { return a.logic("AND", "%s & %s", "%s && %s", b) }
func (a value) or(b any) value  { return a.logic("OR", "%s | %s", "%s || %s", b) }
func (a value) xor(b any) value { return a.logic("XOR", "%s ^ %s", "%s != %s", b) }

func (a value) not() value {
	switch {
	case a.mask && a.avx512():
		return a.apply(form{mnemonic: "KNOTQ"})
	case a.mask && a.p.level == cpu.Go:
		return a.apply(form{format: "!%s"})
	}
	return a.xor(uint64(math.MaxUint64))
}

func (a value) signBit() uint64 { return 1 << (a.bits - 1) }

// sign returns only the sign bit.
func (a value) sign() value { return a.and(a.signBit()) }

func (a value) abs() value {
	switch {
	case a.isFloat():
		return a.and(a.signBit() - 1)
	case a.kind == chunk.Unsigned:
		return a
	case a.bits == 64 && !a.avx512():
		return a.less(0).choose(a.neg(), a)
	}
	return a.apply(form{mnemonic: a.mnemonic("ABS")})
}

func (a value) neg() value {
	if a.isFloat() {
		return a.xor(a.signBit())
	}
	return a.from(0)
}

// shiftLeft and shiftRight move the bits by a constant, and bring in zeros.
func (a value) shiftLeft(n int) value  { return a.shift("SLL", "<<", n) }
func (a value) shiftRight(n int) value { return a.shift("SRL", ">>", n) }

func (a value) shift(operation, operator string, n int) value {
	u := a.unsigned()
	return u.apply(form{u.mnemonic(operation), immediate(n), fmt.Sprintf("%%s %s %d", operator, n)}).as(a.kind)
}

// shiftLeftBy and shiftRightBy shift integers of 32 or 64 bits as Go does, by counts that are read as unsigned.
func (a value) shiftLeftBy(count value) value { return a.arithmetic("SLLV", "", count) }

func (a value) shiftRightBy(count value) value {
	switch {
	case a.kind == chunk.Unsigned:
		return a.arithmetic("SRLV", "", count)
	case a.bits == 64 && !a.avx512():
		flip := a.signs()
		return a.xor(flip).unsigned().shiftRightBy(count).xor(flip).as(a.kind)
	}
	return a.arithmetic("SRAV", "", count)
}

// signs returns -1 for a negative integer, and else 0.
func (a value) signs() value {
	if a.avx512() {
		return a.apply(form{mnemonic: a.mnemonic("SRA"), immediate: immediate(a.bits - 1)})
	}
	return a.less(0).as(a.kind)
}

// comparison has the predicates that VCMP and VPCMP take.
type comparison struct {
	operator             string
	ofFloats, ofIntegers int
}

var (
	isEqual    = comparison{"==", 0x00, 0}
	isLess     = comparison{"<", 0x11, 1}
	isAtMost   = comparison{"<=", 0x12, 2}
	isNotEqual = comparison{"!=", 0x04, 4}
)

func (a value) equal(b any) value        { return a.compare(isEqual, a.like(b)) }
func (a value) notEqual(b any) value     { return a.compare(isNotEqual, a.like(b)) }
func (a value) less(b any) value         { return a.compare(isLess, a.like(b)) }
func (a value) lessEqual(b any) value    { return a.compare(isAtMost, a.like(b)) }
func (a value) greater(b any) value      { return a.like(b).less(a) }
func (a value) greaterEqual(b any) value { return a.like(b).lessEqual(a) }
func (a value) isNaN() value             { return a.notEqual(a) }

func (a value) compare(c comparison, b value) value {
	f := form{a.mnemonic("CMP"), immediate(c.ofIntegers), "%s " + c.operator + " %s"}
	switch {
	case a.isFloat():
		f.immediate = immediate(c.ofFloats)
	case a.p.level == cpu.AVX2:
		return a.compareAVX2(c, b)
	case a.kind == chunk.Unsigned:
		f.mnemonic = a.mnemonic("CMPU")
	}
	return a.p.emit(f, chunk.Boolean, a.bits, a, b)
}

// compareAVX2 compares integers with the two instructions that AVX2 has: equal, and signed greater.
func (a value) compareAVX2(c comparison, b value) value {
	switch {
	case c == isEqual:
		return a.p.emit(form{mnemonic: a.mnemonic("CMPEQ")}, chunk.Boolean, a.bits, a, b)
	case c == isNotEqual:
		return a.equal(b).not()
	case c == isAtMost:
		return b.less(a).not()
	case a.kind == chunk.Unsigned:
		a, b = a.xor(a.signBit()), b.xor(b.signBit())
	}
	return a.p.emit(form{mnemonic: a.mnemonic("CMPGT")}, chunk.Boolean, a.bits, b, a)
}

// choose returns one operand where the mask is set, and the other elsewhere. If both are numbers, they are floats.
func (a value) choose(set, clear any) value {
	typed := a.float()
	for _, operand := range []any{clear, set} {
		if v, ok := operand.(value); ok {
			typed = v
		}
	}
	x, y := typed.like(set), typed.like(clear)
	switch {
	case a.p.level == cpu.Go:
		return a.p.emit(form{format: "choose(%s, %s, %s)"}, x.kind, x.bits, a, x, y)
	case a.avx512():
		return a.p.emit(form{mnemonic: x.unsigned().mnemonic("BLENDM")}, x.kind, x.bits, a, y, x)
	case x.bits < 32:
		return y.apply(form{mnemonic: "VPBLENDVB"}, x, a)
	}
	return y.apply(form{mnemonic: x.float().mnemonic("BLENDV")}, x, a)
}

// toBytes turns a mask into bools.
func (a value) toBytes() value {
	if !a.avx512() {
		return a.unsigned().resize(8).and(1)
	}
	ones := a.p.newValue(chunk.Unsigned, 8).like(1)
	return a.p.emit(form{mnemonic: "VMOVDQU8.Z"}, chunk.Unsigned, 8, a, ones)
}
