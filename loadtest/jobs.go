package main

import (
	"fmt"
	"math"
	"strings"
)

// benchJob is a program on the input x. HALF and ROWS in a program stand for numbers that follow from the size.
type benchJob struct {
	name, input, program string
	// scans says that its floor is the time to read its input.
	scans bool
	chunk bool // its stored result is cut into columns
	check func(x, out array) error
}

var benchJobs = []benchJob{
	{name: "import", input: "matrix", program: "x", check: moved(func(_ array, i, j int64) (int64, int64) { return i, j })},
	{name: "pad", input: "matrix", program: `pad(x, 64, "reflect")`, check: moved(func(x array, i, j int64) (int64, int64) {
		return reflect(i-64, x.rows), reflect(j-64, x.columns)
	})},
	{name: "repeat", input: "matrix", program: "repeat(x[:HALF], 2, axis=1)", check: moved(func(_ array, i, j int64) (int64, int64) { return i, j / 2 })},
	{name: "slice", input: "matrix", program: "x[100:-100, ::2]", check: moved(func(_ array, i, j int64) (int64, int64) { return i + 100, 2 * j })},
	{name: "chain", input: "matrix", program: `repeat(pad(x, 64, "reflect")[::2], 2, axis=1)`, check: moved(func(x array, i, j int64) (int64, int64) {
		return reflect(2*i-64, x.rows), reflect(j/2-64, x.columns)
	})},
	{name: "stencil", input: "matrix", program: `p = pad(x, 1, "reflect"); p[2:, 1:-1] + p[:-2, 1:-1] + p[1:-1, 2:] + p[1:-1, :-2] - 4 * x`, check: checkStencil},
	{name: "transpose", input: "matrix", program: "x.T", check: moved(func(_ array, i, j int64) (int64, int64) { return j, i })},
	{name: "reshape", input: "matrix", program: "x.reshape(-1, ROWS)", check: moved(func(x array, i, j int64) (int64, int64) {
		return (i*x.rows + j) / x.columns, (i*x.rows + j) % x.columns
	})},
	{name: "rechunk", input: "matrix", program: "x", chunk: true, check: moved(func(_ array, i, j int64) (int64, int64) { return i, j })},
	{name: "sort-axis0", input: "matrix", program: "sort(x, axis=0)", check: checkSorted},
	{name: "sum", input: "matrix", program: "sum(x, axis=0)", scans: true, check: checkSums},
	{name: "percentile", input: "matrix", program: "percentile(x, 90, axis=0)", scans: true, check: checkPercentile},
	{name: "sort", input: "random", program: "sort(x)", check: checkSorted},
	{name: "topk", input: "random", program: "topk(x, 100)[1]", scans: true, check: checkTop},
	{name: "argsort", input: "tenth", program: "argsort(x)", check: checkArgsort},
	{name: "sort-sorted", input: "sorted", program: "sort(x)", check: checkSorted},
	{name: "topk-ascending", input: "sorted", program: "topk(x, 100)[1]", scans: true, check: checkTop},
	{name: "sort-reversed", input: "reversed", program: "sort(x)", check: checkSorted},
	{name: "sort-equal", input: "equal", program: "sort(x)", check: checkSorted},
	{name: "sort-zipf", input: "zipf", program: "sort(x)", check: checkSorted},
	{name: "zarr", input: "volume", program: `pad(x[2:-2, 8:-8, 8:-8].astype("int16"), 4, "reflect")`, check: checkVolume},
}

// rows returns the rows of the matrix: 31250 for 10^9 elements, which leaves 32000 columns.
func (s *settings) rows() int64 { return int64(math.Round(math.Sqrt(s.size * 31250 / 32000))) }

func (s *settings) program(j benchJob) string {
	return strings.NewReplacer("HALF", fmt.Sprint(s.rows()/2), "ROWS", fmt.Sprint(s.rows())).Replace(j.program)
}

// recipe returns the program that makes an input.
func (s *settings) recipe(input string) string {
	n := int64(s.size)
	normal := func(size any) string { return fmt.Sprintf(`random.normal(size=%v, dtype="float32", seed=1)`, size) }
	side := int64(math.Round(math.Cbrt(2 * s.size)))
	return map[string]string{
		"matrix": normal(fmt.Sprintf("(%d, %d)", s.rows(), n/s.rows())), "random": normal(n), "tenth": normal(n / 10),
		"sorted": "sort(" + normal(n) + ")", "reversed": "sort(" + normal(n) + ", descending=True)",
		"equal":  fmt.Sprintf(`full(%d, 7, "float32")`, n),
		"zipf":   fmt.Sprintf(`floor(1 / random.uniform(1e-9, 1, size=%d, dtype="float32", seed=1))`, n),
		"volume": fmt.Sprintf(`random.integers(1000, 1064, size=(%d, %[1]d, %[1]d), dtype="uint16", seed=1)`, side),
	}[input]
}
