package ops

import (
	"cmp"
	"math"
	"math/big"
	"math/cmplx"
	"slices"

	"outcore/internal/exec/elementwise"
)

// maxBits bounds the integers that a program computes. The largest float has 1024 bits.
const maxBits = 4096

// operate applies an operator at the place of v. Without a tensor among the operands it follows Python.
func operate(v value, op string, operands []value) any {
	if slices.ContainsFunc(operands, value.isTensor) {
		return operateTensors(v, op, operands)
	}
	if len(operands) == 1 {
		return operateUnary(op, operands[0])
	}
	a, b := operands[0], operands[1]
	if joined, ok := operateSequences(v, op, a, b); ok {
		return joined
	}
	var result any
	switch max(rung(a.naturalType()), rung(b.naturalType())) {
	case 0, 1:
		result = operateIntegers(v, op, a, b)
	case 2:
		result = operateFloats(v, op, a.float(), b.float())
	default:
		result = operateComplex(v, op, a.complex(), b.complex())
	}
	if result == nil {
		v.fail("the operator %s does not apply to %s and %s", op, a.describe(), b.describe())
	}
	return result
}

func operateUnary(op string, a value) any {
	switch x := a.data.(type) {
	case float64:
		if op != "~" {
			return map[string]float64{"+": x, "-": -x}[op]
		}
	case complex128:
		if op != "~" {
			return map[string]complex128{"+": x, "-": -x}[op]
		}
	}
	n := a.bigInt()
	return map[string]*big.Int{"+": n, "-": new(big.Int).Neg(n), "~": new(big.Int).Not(n)}[op]
}

// operateSequences joins or repeats tuples and lists, as in x.shape + (1,).
func operateSequences(v value, op string, a, b value) (any, bool) {
	if _, ok := a.items(); !ok {
		a, b = b, a
	}
	items, ok := a.items()
	more, both := b.items()
	switch {
	case ok && both && op == "+" && len(items)+len(more) <= maxSpelled:
		items = slices.Concat(items, more)
	case ok && !both && op == "*" && b.integer() <= maxSpelled/int64(max(len(items), 1)):
		items = slices.Repeat(items, int(max(b.integer(), 0)))
	case ok:
		v.fail("tuples and lists can only be joined with + or repeated with *, up to %d items; use array() for arithmetic", maxSpelled)
	default:
		return nil, false
	}
	if _, isList := a.data.(list); isList {
		return list(items), true
	}
	return tuple(items), true
}

// compared returns the outcome of a comparison operator, or nil for any other.
func compared[T cmp.Ordered](op string, a, b T) any {
	return map[string]any{"==": a == b, "!=": a != b, "<": a < b, "<=": a <= b, ">": a > b, ">=": a >= b}[op]
}

func operateIntegers(v value, op string, left, right value) any {
	a, b, z := left.bigInt(), right.bigInt(), new(big.Int)
	small := func(bitsEach int) uint {
		if b.Sign() < 0 || !b.IsInt64() || b.Int64() > maxBits/int64(bitsEach) {
			v.fail("the result of %s is too large, or its right side is negative", op)
		}
		return uint(b.Int64())
	}
	if b.Sign() == 0 && (op == "/" || op == "//" || op == "%") {
		v.fail("division by zero")
	}
	switch op {
	case "+":
		z.Add(a, b)
	case "-":
		z.Sub(a, b)
	case "*":
		z.Mul(a, b)
	case "/":
		x, _ := new(big.Rat).SetFrac(a, b).Float64()
		return x
	case "//", "%": // Python rounds the quotient down
		quotient, remainder := z.QuoRem(a, b, new(big.Int))
		if remainder.Sign()*b.Sign() < 0 {
			quotient.Sub(quotient, big.NewInt(1))
			remainder.Add(remainder, b)
		}
		return map[string]*big.Int{"//": quotient, "%": remainder}[op]
	case "**":
		if b.Sign() < 0 {
			return operateFloats(v, op, left.float(), right.float())
		} else if a.BitLen() > 1 {
			small(a.BitLen() - 1)
		}
		z.Exp(a, b, nil)
	case "<<":
		z.Lsh(a, small(1))
	case ">>":
		z.Rsh(a, small(1))
	case "&", "|", "^":
		map[string]func(a, b *big.Int) *big.Int{"&": z.And, "|": z.Or, "^": z.Xor}[op](a, b)
		if rung(left.naturalType())+rung(right.naturalType()) == 0 {
			return z.Sign() != 0
		}
	default:
		return compared(op, a.Cmp(b), 0)
	}
	if z.BitLen() > maxBits {
		v.fail("the result of %s is too large", op)
	}
	return z
}

func operateFloats(v value, op string, a, b float64) any {
	if b == 0 && (op == "/" || op == "//" || op == "%") || op == "**" && a == 0 && b < 0 {
		v.fail("division by zero")
	}
	switch op {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "//", "%":
		quotient, remainder := elementwise.DivMod(a, b)
		return map[string]float64{"//": quotient, "%": remainder}[op]
	case "**":
		if a < 0 && b != math.Trunc(b) {
			return cmplx.Pow(complex(a, 0), complex(b, 0))
		}
		return math.Pow(a, b)
	}
	return compared(op, a, b)
}

func operateComplex(v value, op string, a, b complex128) any {
	if b == 0 && op == "/" {
		v.fail("division by zero")
	}
	if op == "**" {
		return elementwise.ComplexPower(a, b)
	}
	return map[string]any{"+": a + b, "-": a - b, "*": a * b, "/": a / b, "==": a == b, "!=": a != b}[op]
}
