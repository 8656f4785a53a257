package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/kernel/maps/precise"
)

// kernel describes a function by what it does to one element of each argument.
type kernel struct {
	name   string
	result chunk.DType
	args   []chunk.DType
	body   func(args []value) value
}

// program is a kernel's instructions for one level, in order. Each writes a new register.
type program struct {
	level        cpu.Level
	lanes        int // elements in each register
	widest       int // bits in the widest element
	digits       int // bits to which polynomials must be right
	instructions []instruction
	constants    []*register
}

type instruction struct {
	role      role
	mnemonic  string
	immediate string
	result    *register
	args      []*register // in Intel's order
	stream    int         // which argument a load reads
	statement string      // the same in Go
}

type role int

const (
	compute     role = iota
	multiplyAdd      // overwrites one of its arguments
	load
	store
	leave // ends the kernel if any lane of a mask is set
)

// register holds one element for each lane.
type register struct {
	p        *program
	bits     int
	mask     bool
	constant bool
	pattern  uint64 // a constant's element, repeated to fill 64 bits
}

// value is a register seen as floats or integers, or as a mask if its kind is chunk.Boolean.
type value struct {
	*register
	kind chunk.Kind
	code string // the expression in Go
}

// trace returns the instructions of a kernel.
func (k kernel) trace(level cpu.Level) *program {
	p := k.traceLanes(level, 1) // only to learn the widest element
	switch level {
	case cpu.AVX2:
		p = k.traceLanes(level, 256/p.widest)
	case cpu.AVX512:
		p = k.traceLanes(level, 512/p.widest)
	}
	p.prune()
	return p
}

func (k kernel) traceLanes(level cpu.Level, lanes int) *program {
	p := &program{level: level, lanes: lanes, digits: 53}
	if k.result == chunk.Float32 {
		p.digits = 24
	}
	args := make([]value, len(k.args))
	for i, d := range k.args {
		args[i] = p.newValue(storedKind(d), bitsOf(d))
		p.instructions = append(p.instructions, instruction{role: load, result: args[i].register, stream: i})
		args[i].code = argumentNames[i]
	}
	result := k.body(args)
	if result.mask {
		result = result.toBytes()
	}
	if result.bits != bitsOf(k.result) {
		panic(fmt.Sprintf("%s of %v returns %d bits", k.name, k.args, result.bits))
	}
	p.instructions = append(p.instructions, instruction{role: store, args: []*register{result.register}, statement: "return " + result.code})
	return p
}

var argumentNames = []string{"a", "b", "c", "d"}

func bitsOf(d chunk.DType) int { return 8 * int(d.Size()) }

// storedKind returns what a type's elements are loaded as. Bools, 16-bit floats and complex numbers have
// no arithmetic of their own.
func storedKind(d chunk.DType) chunk.Kind {
	if d == chunk.Bool || d == chunk.Float16 || d == chunk.BFloat16 || d == chunk.Complex64 {
		return chunk.Unsigned
	}
	return d.Kind()
}

// prune drops the instructions whose results nothing uses.
func (p *program) prune() {
	used := map[*register]bool{}
	for _, in := range slices.Backward(p.instructions) {
		if in.result == nil || used[in.result] {
			for _, arg := range in.args {
				used[arg] = true
			}
		}
	}
	p.instructions = slices.DeleteFunc(p.instructions, func(in instruction) bool { return in.result != nil && !used[in.result] })
	p.constants = slices.DeleteFunc(p.constants, func(r *register) bool { return !used[r] })
}

func (p *program) newValue(kind chunk.Kind, bits int) value {
	p.widest = max(p.widest, bits)
	return value{&register{p: p, bits: bits, mask: kind == chunk.Boolean}, kind, fmt.Sprint("v", len(p.instructions))}
}

// form is an operation in assembly and in Go. Only the operations that generated twins need have a format.
type form struct {
	mnemonic  string
	immediate string
	format    string
}

func immediate(n int) string { return fmt.Sprint("$", n) }

// emit adds an instruction, and returns its result.
func (p *program) emit(f form, kind chunk.Kind, bits int, args ...value) value {
	result := p.newValue(kind, bits)
	in := instruction{mnemonic: f.mnemonic, immediate: f.immediate, result: result.register}
	var codes []any
	for _, arg := range args {
		in.args, codes = append(in.args, arg.register), append(codes, arg.code)
	}
	if p.level == cpu.Go {
		if f.format == "" {
			panic(f.mnemonic + " has no form in Go")
		}
		in.statement = result.code + " := " + fmt.Sprintf(f.format, codes...)
	}
	p.instructions = append(p.instructions, in)
	return result
}

// apply emits an instruction whose operands and result all have a's type.
func (a value) apply(f form, others ...any) value {
	args := []value{a}
	for _, other := range others {
		args = append(args, a.like(other))
	}
	return a.p.emit(f, a.kind, a.bits, args...)
}

// like returns an operand as a value of a's type. It is a value already, or a number, or a uint64 of bits.
func (a value) like(operand any) value {
	switch x := operand.(type) {
	case value:
		if x.bits != a.bits {
			panic(fmt.Sprintf("operands of %d and %d bits", a.bits, x.bits))
		}
		return x.as(a.kind)
	case precise.Real:
		return a.like(x.Float())
	case int:
		if a.kind == chunk.Float {
			return a.like(float64(x))
		}
		return a.like(uint64(x))
	case float64:
		return a.like(a.encode(x))
	}
	element := operand.(uint64) & (math.MaxUint64 >> (64 - a.bits))
	pattern := element
	for shift := a.bits; shift < 64; shift *= 2 {
		pattern |= pattern << shift
	}
	i := slices.IndexFunc(a.p.constants, func(r *register) bool { return r.pattern == pattern && r.bits == a.bits })
	if i < 0 {
		i = len(a.p.constants)
		a.p.constants = append(a.p.constants, &register{p: a.p, bits: a.bits, constant: true, pattern: pattern})
	}
	return value{a.p.constants[i], a.kind, a.literal(element)}
}

// encode returns the bits of the nearest float of a's width.
func (a value) encode(x float64) uint64 {
	if a.bits == 32 {
		return uint64(math.Float32bits(float32(x)))
	}
	return math.Float64bits(x)
}

// literal spells an element of a's type in Go.
func (a value) literal(element uint64) string {
	if a.kind != chunk.Float {
		return fmt.Sprintf("%s(%#x)", a.goType(), element)
	}
	x := math.Float64frombits(element)
	if a.bits == 32 {
		x = float64(math.Float32frombits(uint32(element)))
	}
	if negativeZero := x == 0 && element != 0; negativeZero || math.IsNaN(x) || math.IsInf(x, 0) {
		return fmt.Sprintf("math.Float%dfrombits(%#x)", a.bits, element)
	}
	return fmt.Sprintf("%s(%s)", a.goType(), strconv.FormatFloat(x, 'g', -1, a.bits))
}

func (a value) goType() string {
	d, _ := chunk.DTypeOf(a.kind, int64(a.bits/8))
	return d.String()
}

// as returns the same bits as another kind.
func (a value) as(kind chunk.Kind) value {
	b := value{a.register, kind, a.code}
	switch {
	case kind == a.kind:
	case kind == chunk.Float:
		b.code = fmt.Sprintf("math.Float%dfrombits(%s)", a.bits, a.as(chunk.Unsigned).code)
	case a.kind == chunk.Float && kind == chunk.Unsigned:
		b.code = fmt.Sprintf("math.Float%dbits(%s)", a.bits, a.code)
	case a.kind == chunk.Float:
		return a.as(chunk.Unsigned).as(kind)
	default:
		b.code = fmt.Sprintf("%s(%s)", b.goType(), a.code)
	}
	return b
}

func (a value) unsigned() value { return a.as(chunk.Unsigned) }
func (a value) float() value    { return a.as(chunk.Float) }

// leaveIf hands the block to the Go twin if any lane of a mask is set. A generated twin then runs the statement.
func leaveIf(rare value, statement string) {
	in := instruction{role: leave, args: []*register{rare.register}, statement: fmt.Sprintf("if %s {\n%s\n}", rare.code, statement)}
	rare.p.instructions = append(rare.p.instructions, in)
}
