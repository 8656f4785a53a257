package maps

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
	"outcore/internal/exec/kernel/maps/precise"
	"outcore/internal/testkit/awkward"
)

var samples = flag.Int("samples", 600, "random arguments for each function; float32 gets 300 times as many")

type exact = precise.Real

// reference is a function to about the digits of a float64, with C's special values, and to many more digits for
// arguments and results that are finite and not 0. A function of one argument ignores b.
type reference struct {
	rough func(a, b float64) float64
	exact func(a, b exact) exact
}

func ofOne(rough func(float64) float64, f func(exact) exact) reference {
	return reference{func(a, _ float64) float64 { return rough(a) }, func(a, _ exact) exact { return f(a) }}
}

var (
	one  = precise.Of(1)
	ln10 = precise.Log(precise.Of(10))
)

func exactSinh(x exact) exact { return precise.Expm1(x).Sub(precise.Expm1(x.Neg())).Scale(-1) }
func exactCosh(x exact) exact { return precise.Exp(x).Add(precise.Exp(x.Neg())).Scale(-1) }

// odd extends a function of positive numbers to negative ones.
func odd(f func(exact) exact) func(exact) exact {
	return func(x exact) exact {
		if x.Float() < 0 {
			return f(x.Neg()).Neg()
		}
		return f(x)
	}
}

var references = map[string]reference{
	"exp":   ofOne(func(x float64) float64 { return math.Pow(math.Exp(x/2), 2) }, precise.Exp),
	"expm1": ofOne(math.Expm1, func(x exact) exact { return precise.Expm1(choose(x.Float() < -200, precise.Of(-200), x)) }),
	"sinh":  ofOne(func(x float64) float64 { return 2 * math.Sinh(x/2) * math.Cosh(x/2) }, exactSinh),
	"cosh":  ofOne(func(x float64) float64 { return 2*math.Pow(math.Cosh(x/2), 2) - 1 }, exactCosh),
	"tanh": ofOne(math.Tanh, func(x exact) exact {
		x = precise.Of(max(min(x.Float(), 100), -100))
		return exactSinh(x).Div(exactCosh(x))
	}),
	"exp2": ofOne(math.Exp2, func(x exact) exact { return precise.Exp(x.Mul(precise.Ln2)) }),
	"cbrt": ofOne(math.Cbrt, odd(func(x exact) exact { return precise.Exp(precise.Log(x).Div(precise.Of(3))) })),
	"arcsinh": ofOne(math.Asinh, odd(func(x exact) exact {
		return precise.Log1p(x.Add(x.Mul(x).Div(one.Add(one.Add(x.Mul(x)).Sqrt()))))
	})),
	"arccosh": ofOne(math.Acosh, func(x exact) exact { return precise.Log(x.Add(x.Mul(x).Sub(one).Sqrt())) }),
	"arctanh": ofOne(math.Atanh, func(x exact) exact { return precise.Log1p(x).Sub(precise.Log1p(x.Neg())).Scale(-1) }),
	"log":     ofOne(math.Log, precise.Log),
	"log2":    ofOne(func(x float64) float64 { return math.Log(x) / math.Ln2 }, func(x exact) exact { return precise.Log(x).Div(precise.Ln2) }),
	"log10":   ofOne(func(x float64) float64 { return math.Log(x) / math.Ln10 }, func(x exact) exact { return precise.Log(x).Div(ln10) }),
	"log1p":   ofOne(math.Log1p, precise.Log1p),
	"sin":     ofOne(math.Sin, precise.Sin),
	"cos":     ofOne(math.Cos, precise.Cos),
	"tan":     ofOne(math.Tan, func(x exact) exact { return precise.Sin(x).Div(precise.Cos(x)) }),
	"arcsin":  ofOne(math.Asin, precise.Asin),
	"arccos":  ofOne(math.Acos, func(x exact) exact { return precise.Pi.Scale(-1).Sub(precise.Asin(x)) }),
	"arctan":  ofOne(math.Atan, precise.Atan),
	"arctan2": {func(y, x float64) float64 { return math.Copysign(math.Atan2(y, x), y) }, func(y, x exact) exact {
		angle := precise.Atan(y.Div(x))
		if x.Float() < 0 {
			return angle.Add(choose(y.Float() < 0, precise.Pi.Neg(), precise.Pi))
		}
		return angle
	}},
	"hypot": {math.Hypot, func(a, b exact) exact { return a.Mul(a).Add(b.Mul(b)).Sqrt() }},
	"power": {math.Pow, func(a, b exact) exact {
		size := precise.Exp(b.Mul(precise.Log(precise.Of(math.Abs(a.Float())))))
		return choose(a.Float() < 0 && math.Mod(b.Float(), 2) != 0, size.Neg(), size)
	}},
	"logaddexp": {
		func(a, b float64) float64 {
			return choose(a == b, a+math.Ln2, max(a, b)+math.Log1p(math.Exp(-math.Abs(a-b))))
		},
		func(a, b exact) exact {
			gap := precise.Of(max(-math.Abs(a.Sub(b).Float()), -2000))
			return choose(a.Float() > b.Float(), a, b).Add(precise.Log1p(precise.Exp(gap)))
		},
	},
}

// statedError returns the error that the manual's table allows a function.
func statedError(t *testing.T, name string, of chunk.DType) float64 {
	manual, err := os.ReadFile("../../../../docs/operations.md")
	require.NoError(t, err)
	row := regexp.MustCompile("(?m)^\\|[^|]*`" + name + "`[^|]*\\| ([0-9.]+) \\| ([0-9.]+) \\|$").FindSubmatch(manual)
	require.NotNil(t, row, "docs/operations.md states no error for %s", name)
	limit, err := strconv.ParseFloat(string(row[of.Size()/4]), 64)
	require.NoError(t, err)
	return limit
}

// best returns a function of floats as the best kernel here computes it.
func best[T float](name string) func(a, b []T) []T {
	of := choose(len(bytesOf([]T{0})) == 4, chunk.Float32, chunk.Float64)
	var run Func
	for _, twin := range twins {
		if twin.Name == name && twin.Of == of {
			run = choose(cpu.Best() == cpu.Go, twin.Run, Vector(cpu.Best(), name, of, twin.Run))
		}
	}
	return func(a, b []T) []T {
		results := make([]T, len(a))
		run(bytesOf(results), [][]byte{bytesOf(a), bytesOf(b)})
		return results
	}
}

// arguments returns every pair of awkward values, and n random pairs: of any size, ordinary, and near where functions
// have zeros.
func arguments[T float](n, arity, exponents int) (a, b []T) {
	for _, x := range append([]float64{6381956970095103 * 0x1p797}, awkward.Floats...) { // the first is nearest to a quarter turn
		for _, y := range choose(arity == 2, awkward.Floats, []float64{1}) {
			a, b = append(a, T(x), T(x), T(-x), T(-x)), append(b, T(y), T(-y), T(y), T(-y))
		}
	}
	rng := rand.New(rand.NewPCG(5, 6))
	random := func(sort int) T {
		sign := float64(1 - 2*rng.IntN(2))
		switch sort {
		case 0:
			return T(sign * math.Ldexp(1+rng.Float64(), rng.IntN(2*exponents)-exponents))
		case 1:
			return T(sign + math.Ldexp(rng.NormFloat64(), -rng.IntN(30)))
		case 2:
			return T(math.Pi / 2 * float64(rng.Int64N(2<<rng.IntN(44))))
		case 3:
			return T(sign * rng.Float64())
		}
		return T(sign * math.Ldexp(rng.Float64(), rng.IntN(12)))
	}
	for i := range n {
		a, b = append(a, random(i%6)), append(b, random(i/6%6))
	}
	return a, b
}

func TestFunctionsAreWithinTheirStatedErrors(t *testing.T) {
	for _, twin := range twins {
		if twin.Name == "floor_divide" || twin.Name == "remainder" || twin.Name == "fmod" {
			continue
		}
		t.Run(fmt.Sprint(twin.Name, "/", twin.Of), func(t *testing.T) {
			if twin.Of == chunk.Float32 {
				checkError[float32](t, twin, 300**samples, 24, 149)
			} else {
				checkError[float64](t, twin, *samples, 53, 1074)
			}
		})
	}
}

// checkError takes the digits of a type, and the exponent of its least value without the sign.
func checkError[T float](t *testing.T, twin Twin, n, digits, least int) {
	f, worst, where := references[twin.Name], 0.0, ""
	as, bs := arguments[T](n, twin.Arity, least)
	ordinary := func(x float64) bool { return x != 0 && !math.IsInf(x, 0) && !math.IsNaN(x) }
	for i, result := range best[T](twin.Name)(as, bs) {
		a, b, got := float64(as[i]), float64(bs[i]), float64(result)
		want, rest := f.rough(a, b), 0.0
		_, exponent := math.Frexp(want)
		usesB := twin.Arity == 2
		if digits == 53 && ordinary(a) && (ordinary(b) || !usesB) && (ordinary(want) || ordinary(got)) && !math.IsNaN(want) {
			truth := f.exact(precise.Of(a), precise.Of(b))
			if want, exponent = truth.Float(), truth.Exponent(); ordinary(want) {
				rest = truth.Sub(precise.Of(want)).Scale(-max(exponent-digits, -least)).Float()
			}
		}
		if twin.Name == "logaddexp" { // its terms may cancel
			exponent = max(exponent, 1)
		}
		if rounded := float64(T(want)); math.IsNaN(want) || math.IsInf(rounded, 0) || want == 0 {
			if same := math.IsNaN(got) && math.IsNaN(want) || math.Float64bits(got) == math.Float64bits(rounded); !same {
				require.Failf(t, "wrong special value", "%v and %v give %v, not %v", a, b, got, rounded)
			}
		} else if ulps := math.Abs(math.Ldexp(got-want, -max(exponent-digits, -least)) - rest); ulps > worst || math.IsNaN(ulps) {
			worst, where = min(ulps, math.MaxFloat64), fmt.Sprintf("%v and %v give %v, not %v", a, b, got, want)
		}
	}
	t.Logf("%.3f ULP: %s", worst, where)
	assert.LessOrEqual(t, worst, statedError(t, twin.Name, twin.Of), where)
}

func TestResultsThatPeopleKnowAreExact(t *testing.T) {
	checkKnown[float32](t, 24, 38)
	checkKnown[float64](t, 53, 308)
}

func checkKnown[T float](t *testing.T, digits, decades int) {
	check := func(name string, a, b, want float64) {
		require.Equal(t, T(want), best[T](name)([]T{T(a)}, []T{T(b)})[0], "%s of %v and %v", name, a, b)
	}
	for n := 1 - decades; n <= decades; n++ {
		power, _ := strconv.ParseFloat(fmt.Sprint("1e", n), 64)
		check("log10", power, 0, float64(n))
		check("log2", math.Ldexp(1, 3*n), 0, float64(3*n))
		check("exp2", float64(3*n), 0, math.Ldexp(1, 3*n))
		check("power", 2, float64(3*n), math.Ldexp(1, 3*n))
	}
	for base := 2.0; base < 250; base++ {
		for n, power := 1.0, base; power < math.Ldexp(1, digits); n, power = n+1, power*base {
			check("power", base, n, power)
			check("power", -base, n, choose(int(n)%2 == 1, -power, power))
		}
		check("power", base*base, 0.5, base)
		check("cbrt", -base*base*base, 0, -base)
		check("hypot", 3*base, 4*base, 5*base)
	}
	for _, c := range []struct {
		name       string
		a, b, want float64
	}{
		{"exp", 0, 0, 1}, {"exp", 1, 0, math.E}, {"log", 2, 0, math.Ln2}, {"cosh", 0, 0, 1}, {"tanh", 30, 0, 1}, {"expm1", -50, 0, -1},
		{"cos", 0, 0, 1}, {"cos", math.Pi, 0, -1}, {"sin", math.Pi / 2, 0, 1},
		{"arcsin", 1, 0, math.Pi / 2}, {"arccos", 0, 0, math.Pi / 2}, {"arccos", -1, 0, math.Pi}, {"arctan", 1, 0, math.Pi / 4},
		{"arctan2", 1, -1, 3 * math.Pi / 4}, {"arctan2", 0, -1, math.Pi}, {"arctan2", 1, 0, math.Pi / 2}, {"logaddexp", 0, 0, math.Ln2},
	} {
		check(c.name, c.a, c.b, c.want)
	}
}

func TestFloatsDivideAsPythonDoes(t *testing.T) {
	checkDivision[float32](t, 149)
	checkDivision[float64](t, 1074)
}

func checkDivision[T float](t *testing.T, least int) {
	a, b := arguments[T](50**samples, 2, least)
	for i := range 3000 { // quotients at and beside a whole number
		a, b = append(a, T(i/10)*T(0.1)*T(1-i%2*2)), append(b, T(i%10+1)*T(0.1))
	}
	quotients, remainders, mods := best[T]("floor_divide")(a, b), best[T]("remainder")(a, b), best[T]("fmod")(a, b)
	for i := range a {
		quotient, remainder := DivMod(a[i], b[i])
		want := fmt.Sprint(quotient, remainder, T(math.Mod(float64(a[i]), float64(b[i]))))
		if got := fmt.Sprint(quotients[i], remainders[i], mods[i]); got != want {
			require.Equal(t, want, got, "%v by %v", a[i], b[i])
		}
	}
}
