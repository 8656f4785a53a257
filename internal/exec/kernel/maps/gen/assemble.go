package main

import (
	"fmt"
	"slices"
	"strings"

	"outcore/internal/exec/kernel/cpu"
)

// Every routine has the signature
//
//	func(dst, a, b, c, d unsafe.Pointer, n int, constants uint) (left int)
//
// It computes n elements, a block at a time, and returns how many are left if it meets a block that it cannot compute.
// An argument whose bit is set in constants is one block, which is read again and again.
const frame = "$0-64"

var (
	pointers = []string{"SI", "DX", "BX", "R12"}
	steps    = []string{"R8", "R9", "R10", "R11"}
)

// lowPart is the mnemonic of a move that keeps as much of its source as its result holds.
const lowPart = "low part"

// routine is a kernel's assembly.
type routine struct {
	text  string
	block int // elements in each turn of the loop
}

// assemble gives the program real registers. A long program works on several vectors at once if the registers
// allow, as its instructions mostly wait for each other. Whatever registers are left hold constants.
func assemble(k kernel, level cpu.Level, pool *constantPool) routine {
	p := k.trace(level)
	for copies := interleaving(p); copies > 0; copies /= 2 {
		for held := len(p.constants); held >= 0; held-- {
			a := assembler{program: p, kernel: k, pool: pool, copies: copies, places: map[slot]int{}}
			if a.write(p.constants[:held]); !a.exhausted {
				return routine{a.text.String(), copies * p.lanes}
			}
		}
	}
	panic(fmt.Sprintf("%s of %v needs more registers than %v has", k.name, k.args, level))
}

// interleaving returns how many vectors a program should work on at once.
func interleaving(p *program) int {
	switch length := len(p.instructions); {
	case length < 12:
		return 1
	case length < 22:
		return 2
	}
	return 4
}

// constantPool holds the constants of one file.
type constantPool struct{ patterns []uint64 }

func (c *constantPool) address(pattern uint64) string {
	if !slices.Contains(c.patterns, pattern) {
		c.patterns = append(c.patterns, pattern)
	}
	return fmt.Sprintf("constants<>+%d(SB)", 8*slices.Index(c.patterns, pattern))
}

func (c *constantPool) String() string {
	var text strings.Builder
	for i, pattern := range c.patterns {
		fmt.Fprintf(&text, "DATA constants<>+%d(SB)/8, $%#016x\n", 8*i, pattern)
	}
	fmt.Fprintf(&text, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 8*len(c.patterns))
	return text.String()
}

// slot is a register of the program in one of its interleaved copies. The copies share constants.
type slot struct {
	*register
	copy int
}

func slotOf(r *register, copy int) slot {
	if r.constant {
		copy = 0
	}
	return slot{r, copy}
}

type assembler struct {
	*program
	kernel    kernel
	pool      *constantPool
	copies    int
	places    map[slot]int // the number of each live slot's real register
	exhausted bool
	text      strings.Builder
}

// line writes an instruction whose operands are given in Intel's order, the reverse of Go's.
func (a *assembler) line(mnemonic string, operands ...string) {
	operands = slices.DeleteFunc(operands, func(operand string) bool { return operand == "" })
	slices.Reverse(operands)
	fmt.Fprintf(&a.text, "\t%s\n", strings.TrimSpace(mnemonic+" "+strings.Join(operands, ", ")))
}

func (a *assembler) inMaskRegister(r *register) bool { return r.mask && a.level == cpu.AVX512 }
func (a *assembler) bytes(r *register) int           { return r.bits / 8 * a.lanes }

// take gives a slot the first real register that is free.
func (a *assembler) take(s slot) {
	first, count := 0, 16
	if a.inMaskRegister(s.register) {
		first, count = 1, 8
	} else if a.level == cpu.AVX512 {
		count = 32
	}
	taken := map[int]bool{}
	for other, number := range a.places {
		if a.inMaskRegister(other.register) == a.inMaskRegister(s.register) {
			taken[number] = true
		}
	}
	for taken[first] {
		first++
	}
	a.places[s], a.exhausted = first, a.exhausted || first >= count
}

func (a *assembler) name(s slot) string {
	if a.inMaskRegister(s.register) {
		return fmt.Sprint("K", a.places[s])
	}
	return vectorName(a.bytes(s.register), a.places[s])
}

func vectorName(bytes, number int) string { return fmt.Sprint(string("XXYYZ"[bytes/16]), number) }

// move returns the instruction that loads, stores or copies a register.
func (a *assembler) move(r *register) string {
	switch {
	case a.bytes(r) == 4:
		return "VMOVD"
	case a.bytes(r) == 8:
		return "VMOVQ"
	}
	return "VMOVUPS"
}

func (a *assembler) loadConstant(r *register) {
	a.take(slot{r, 0})
	a.line("VPBROADCASTQ", a.name(slot{r, 0}), a.pool.address(r.pattern))
}

func (a *assembler) write(held []*register) {
	block := a.copies * a.lanes
	a.line("MOVQ", "DI", "dst+0(FP)")
	a.line("MOVQ", "CX", "n+40(FP)")
	a.line("MOVQ", "AX", "constants+48(FP)")
	a.line("XORL", "R13", "R13")
	for i, d := range a.kernel.args {
		a.line("MOVQ", pointers[i], fmt.Sprintf("%s+%d(FP)", argumentNames[i], 8+8*i))
		a.line("MOVL", steps[i], immediate(block*int(d.Size())))
		a.line("SHRL", "AX", "$1")
		a.line("CMOVQCS", steps[i], "R13")
	}
	for _, r := range held {
		a.loadConstant(r)
	}
	a.line("PCALIGN", "$32")
	a.text.WriteString("loop:\n")
	for i := range a.instructions {
		a.writeCopies(i, held)
	}
	for i := range a.kernel.args {
		a.line("ADDQ", pointers[i], steps[i])
	}
	a.line("ADDQ", "DI", immediate(block*int(a.kernel.result.Size())))
	a.line("SUBQ", "CX", immediate(block))
	a.line("JG", "loop")
	if slices.ContainsFunc(a.instructions, func(in instruction) bool { return in.role == leave }) {
		a.text.WriteString("leave:\n")
	}
	a.line("MOVQ", "left+56(FP)", "CX")
	a.line("VZEROUPPER")
	a.line("RET")
}

// writeCopies writes an instruction once for each copy, after loading the constants that it needs and are not held.
func (a *assembler) writeCopies(index int, held []*register) {
	in := a.instructions[index]
	for _, arg := range in.args {
		if _, loaded := a.places[slot{arg, 0}]; arg.constant && !loaded {
			a.loadConstant(arg)
		}
	}
	for copy := range a.copies {
		var args, dying []slot
		for _, arg := range in.args {
			usedLater := slices.ContainsFunc(a.instructions[index+1:], func(later instruction) bool { return slices.Contains(later.args, arg) })
			if arg.constant {
				usedLater = slices.Contains(held, arg) || copy < a.copies-1
			}
			if args = append(args, slotOf(arg, copy)); !usedLater {
				dying = append(dying, slotOf(arg, copy))
			}
		}
		a.writeOne(in, copy, args, dying)
	}
}

func (a *assembler) writeOne(in instruction, copy int, args, dying []slot) {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = a.name(arg)
	}
	release := func() {
		for _, s := range dying {
			delete(a.places, s)
		}
	}
	result := slot{in.result, copy}
	switch in.role {
	case load:
		a.take(result)
		a.line(a.move(in.result), a.name(result), fmt.Sprintf("%d(%s)", copy*a.bytes(in.result), pointers[in.stream]))
	case store:
		a.line(a.move(in.args[0]), fmt.Sprintf("%d(DI)", copy*a.bytes(in.args[0])), names[0])
	case leave:
		test := "VPTEST"
		if a.level == cpu.AVX512 {
			test = "KORTEST" + integerSuffixes[a.lanes]
		}
		a.line(test, names[0], names[0])
		a.line("JNZ", "leave")
	case multiplyAdd:
		a.writeMultiplyAdd(in.mnemonic, result, args, dying)
	case compute:
		if in.mnemonic == lowPart {
			in.mnemonic, names[0] = "VMOVUPS", vectorName(a.bytes(in.result), a.places[args[0]])
		}
		release() // the result may take an argument's register
		a.take(result)
		a.line(in.mnemonic, slices.Concat([]string{a.name(result)}, names, []string{in.immediate})...)
		return
	}
	release()
}

// writeMultiplyAdd picks the form of the instruction that overwrites an argument which is needed no more.
func (a *assembler) writeMultiplyAdd(mnemonic string, result slot, args, dying []slot) {
	x, y, addend := args[0], args[1], args[2]
	if slices.Contains(dying, y) {
		x, y = y, x
	}
	if slices.Contains(dying, x) {
		a.places[result] = a.places[x]
		a.line(fmt.Sprintf(mnemonic, 213), a.name(x), a.name(y), a.name(addend))
		return
	}
	if slices.Contains(dying, addend) {
		a.places[result] = a.places[addend]
	} else {
		a.take(result)
		a.line("VMOVUPS", a.name(result), a.name(addend))
	}
	a.line(fmt.Sprintf(mnemonic, 231), a.name(result), a.name(x), a.name(y))
}
