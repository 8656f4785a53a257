//go:build !arm64

package maps

import "math"

// fma32 returns a*b + c, rounded once. The product is exact in float64. The sum is not, but rounding it twice only does
// harm if the first rounding lands halfway between two float32s, and then it is moved towards the true sum.
func fma32(a, b, c float32) float32 {
	product := float64(a) * float64(b)
	sum := product + float64(c)
	if bits := math.Float64bits(sum); bits<<36 == 0 {
		taken := sum - product
		if lost := (product - (sum - taken)) + (float64(c) - taken); lost > 0 || lost < 0 {
			sum = math.Float64frombits(choose((lost > 0) == (sum > 0), bits+1, bits-1))
		}
	}
	return float32(sum)
}
