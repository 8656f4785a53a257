package elementwise

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/exec/strided"
)

func TestVectorArithmeticHasTheBitsOfItsGoTwin(t *testing.T) {
	testArithmetic[float32](t)
	testArithmetic[float64](t)
}

func testArithmetic[T float](t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	special := []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), 1e-42, 5e-324, math.MaxFloat32}
	values := func(n int) []byte {
		all := make([]T, n)
		for i := range all {
			all[i] = T(choose(rng.IntN(3) == 0, special[rng.IntN(len(special))], rng.NormFloat64()))
		}
		return strided.BytesOf(all)
	}
	twins := numbers[T]()
	twins["divide"] = floats[T]()["divide"]
	for _, name := range []string{"add", "subtract", "multiply", "divide"} {
		k, _ := Find(name, TypeOf[T]())
		for n := 1; n < 100; n++ {
			args, got, want := [][]byte{values(n), values(n)}, values(n), values(n)
			k.run(got, args)
			twins[name].run(want, args)
			require.Equal(t, want, got, "%s of %d %s", name, n, k.Result)
		}
	}
}
