// Package sketch says what a job computes for a picture. A sketch is float64, leaves out axes of length 1, and ignores
// what is not finite.
package sketch

// The kinds of sketch.
const (
	// Values of two axes are the means of blocks. Of one axis, they are a row of the least in each stretch and a row
	// of the greatest.
	Values = "values"
	// Histogram is the lower end, the upper end, and then the counts of up to Bins bins.
	Histogram = "histogram"
)

// Bins is the most bins of a histogram.
const Bins = 100

// Step returns how many elements along an axis go into one point.
func Step(length int64) int64 { return (length-1)/512 + 1 }
