package main

import (
	"fmt"

	"outcore/chunk"
)

var (
	integerTypes = []chunk.DType{chunk.Int8, chunk.Int16, chunk.Int32, chunk.Int64, chunk.Uint8, chunk.Uint16, chunk.Uint32, chunk.Uint64}
	floatTypes   = []chunk.DType{chunk.Float32, chunk.Float64}
)

// casts returns a kernel for each pair of real types.
func casts() (all []kernel) {
	for from := chunk.Bool; from <= chunk.Float64; from++ {
		for to := chunk.Bool; to <= chunk.Float64; to++ {
			if to != from {
				body := func(args []value) value { return args[0].unpack(from).cast(to) }
				all = append(all, kernel{name: "to_" + to.String(), result: to, args: []chunk.DType{from}, body: body})
			}
		}
	}
	return all
}

// unpack turns a 16-bit float into a float32.
func (a value) unpack(from chunk.DType) value {
	switch from {
	case chunk.Float16:
		return a.p.emit(form{mnemonic: "VCVTPH2PS"}, chunk.Float, 32, a)
	case chunk.BFloat16:
		return a.resize(32).shiftLeft(16).float()
	}
	return a
}

func (a value) cast(to chunk.DType) value {
	switch {
	case to == chunk.Bool:
		return a.notEqual(0)
	case to == chunk.Float16:
		return a.p.emit(form{mnemonic: "VCVTPS2PH", immediate: immediate(0)}, chunk.Unsigned, 16, a.toOddFloat32())
	case to == chunk.BFloat16:
		x := a.toOddFloat32()
		bits := x.unsigned()
		rounded := bits.add(0x7fff).add(bits.shiftRight(16).and(1))
		const quiet = 0x400000
		return x.isNaN().choose(bits.or(quiet), rounded).shiftRight(16).resize(16)
	case to.Kind() == chunk.Float:
		return a.toFloat(bitsOf(to))
	case a.isFloat():
		return a.toInteger(to)
	}
	return a.resize(bitsOf(to))
}

// resize changes the width of elements, and keeps their kind. Floats round, and integers wrap.
func (a value) resize(bits int) value {
	widths := integerSuffixes[a.bits] + integerSuffixes[bits]
	var f form
	switch {
	case bits == a.bits:
		return a
	case a.isFloat() && bits == 64:
		f = form{mnemonic: "VCVTPS2PD", format: "float64(%s)"}
	case a.isFloat():
		f = form{mnemonic: a.narrowing("VCVTPD2PS"), format: "float32(%s)"}
	case bits > a.bits && a.kind == chunk.Signed:
		f.mnemonic = "VPMOVSX" + widths
	case bits > a.bits:
		f.mnemonic = "VPMOVZX" + widths
	case a.avx512():
		f.mnemonic = "VPMOV" + widths
	default:
		return a.truncateAVX2(bits)
	}
	return a.p.emit(f, a.kind, bits, a)
}

// narrowing spells a conversion from float64, which in Go's assembly names a source of 256 bits.
func (a value) narrowing(mnemonic string) string {
	if a.avx512() {
		return mnemonic
	}
	return mnemonic + "Y"
}

// truncateAVX2 gathers the low bytes of the elements in each half of a register, and then joins the halves.
func (a value) truncateAVX2(bits int) value {
	var order uint64
	kept := 16 * bits / a.bits // bytes in each half
	for i := range kept {
		order |= uint64(i/(bits/8)*(a.bits/8)+i%(bits/8)) << (8 * i)
	}
	table := &register{p: a.p, bits: a.bits, constant: true, pattern: order}
	a.p.constants = append(a.p.constants, table)
	halves := a.apply(form{mnemonic: "VPSHUFB"}, value{register: table, kind: a.kind})
	low := a.p.emit(form{mnemonic: lowPart}, a.kind, bits, halves)
	if a.bits*a.p.lanes <= 128 {
		return low
	}
	high := a.p.emit(form{mnemonic: "VEXTRACTI128", immediate: immediate(1)}, a.kind, bits, halves)
	return low.apply(form{mnemonic: "VPUNPCKL" + map[int]string{2: "WD", 4: "DQ", 8: "QDQ"}[kept]}, high)
}

// toFloat converts to a float with one rounding.
func (a value) toFloat(bits int) value {
	fitsInt32 := a.bits < 32 || a.bits == 32 && a.kind == chunk.Signed
	unsigned := ""
	if a.kind == chunk.Unsigned {
		unsigned = "U"
	}
	switch {
	case a.isFloat():
		return a.resize(bits)
	case fitsInt32:
		return a.p.emit(form{mnemonic: "VCVTDQ2" + floatSuffixes[bits]}, chunk.Float, bits, a.resize(32))
	case a.avx512():
		return a.p.emit(form{mnemonic: fmt.Sprintf("VCVT%s%sQ2%s", unsigned, integerSuffixes[a.bits], floatSuffixes[bits])}, chunk.Float, bits, a)
	case a.bits == 32:
		return a.resize(64).smallToFloat().resize(bits)
	case bits == 32:
		return a.fitsBits(52).choose(a, a.roundToOdd(11)).toFloat(64).resize(32)
	}
	// Each half goes into the mantissa of a power of two. Taking the powers away is exact, and the sum rounds once.
	offset := 0x1p84 + 0x1p52
	high := a.shiftRight(32).or(a.encode(0x1p84))
	if a.kind == chunk.Signed {
		high, offset = high.xor(1<<31), offset+0x1p63
	}
	return high.float().sub(offset).add(a.and(1<<32 - 1).or(a.encode(0x1p52)))
}

// fitsBits reports whether an integer's magnitude is within 2^n.
func (a value) fitsBits(n int) value {
	if a.kind == chunk.Signed {
		return a.add(1 << n).shiftRight(n + 1).equal(0)
	}
	return a.shiftRight(n).equal(0)
}

// smallToFloat converts an integer that fits a quarter of the mantissa's range to a float of its own width.
func (a value) smallToFloat() value {
	return a.add(a.encode(a.shifter())).float().sub(a.shifter())
}

// smallToInteger undoes smallToFloat.
func (a value) smallToInteger() value {
	return a.add(a.shifter()).as(chunk.Signed).sub(a.encode(a.shifter()))
}

// roundToOdd clears n low bits, and sets the next if any of them was set. Rounding the result to at least two bits
// fewer gives what rounding a would.
func (a value) roundToOdd(n int) value {
	low := uint64(1)<<n - 1
	return a.or(a.unsigned().and(low).add(low)).and(^low)
}

// toOddFloat32 returns a float32 that rounds to the same 16-bit float as a does.
func (a value) toOddFloat32() value {
	if a.bits <= 16 || a.isFloat() && a.bits == 32 {
		return a.toFloat(32)
	}
	return a.toFloat(64).roundToOdd(40).resize(32)
}

// toInteger truncates a float to int32 if that holds the type, and else to int64, and wraps the result.
func (a value) toInteger(to chunk.DType) value {
	if to.Size() < 4 || to == chunk.Int32 {
		mnemonic := "VCVTTPS2DQ"
		if a.bits == 64 {
			mnemonic = a.narrowing("VCVTTPD2DQ")
		}
		return a.p.emit(form{mnemonic: mnemonic}, chunk.Signed, 32, a).resize(bitsOf(to))
	}
	if a = a.resize(64); !a.avx512() {
		leaveIf(a.abs().less(0x1p51).not(), "")
		return a.trunc().smallToInteger().resize(bitsOf(to))
	}
	if to == chunk.Uint64 {
		leaveIf(a.greaterEqual(0x1p63), "")
	}
	return a.p.emit(form{mnemonic: "VCVTTPD2QQ"}, chunk.Signed, 64, a).resize(bitsOf(to))
}
