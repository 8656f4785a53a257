package naive

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/convert"
)

// step applies a random operation to x, and returns its text. It returns no text if it does not apply to x.
type step func(rng *rand.Rand, x Tensor, axis int) (string, Tensor)

var steps = []step{
	padStep, padStep, repeatStep, sliceStep, sliceStep, orderStep, orderStep, orderStep,
	onReals(uniqueStep), onReals(searchStep), onReals(nonzeroStep), onReals(lexsortStep), onIntegers(groupStep), onIntegers(countStep), shuffleStep,
	transposeStep, reshapeStep, gatherStep, gatherStep,
	onIntegers(reduceStep), onIntegers(reduceStep), onIntegers(cumsumStep), onIntegers(centreStep), onIntegers(stencilStep),
	onIntegers(stencilStep), onIntegers(padGradStep), onIntegers(matmulStep),
	windowsStep, rejoinStep, onIntegers(rollingStep), onIntegers(mirrorStep), onIntegers(statisticsStep),
	onIntegers(filterStep), onIntegers(filterStep), onIntegers(labelStep),
	assignStep, assignStep, pairsStep, bytesStep, diagonalStep, onIntegers(cumprodStep), onIntegers(einsumStep),
}

// NewCase returns a random program on an input of at most about size elements.
func NewCase(rng *rand.Rand, size int64) Case {
	shape := make(chunk.Shape, []int{1, 1, 2, 2, 3, 4}[rng.IntN(6)])
	left := math.Pow(float64(size), 0.6+0.4*rng.Float64())
	for i, axis := range rng.Perm(len(shape)) {
		share := rng.Float64()
		if i == len(shape)-1 {
			share = 1
		}
		shape[axis] = int64(math.Pow(left, share))
		left /= float64(shape[axis])
	}
	d := []chunk.DType{chunk.Int64, chunk.Bool + chunk.DType(rng.IntN(int(chunk.Complex128)))}[rng.IntN(2)]
	c := Case{Input: Random(rng, d, shape)}
	c.Want = c.Input
	for count := 1 + rng.IntN(4); count > 0 && c.Want.Shape.Size() <= 2*size && len(c.Want.Shape) > 0; {
		if text, next := steps[rng.IntN(len(steps))](rng, c.Want, rng.IntN(len(c.Want.Shape))); text != "" {
			c.Program, c.Want, c.loose = c.Program+"x = "+text+"\n", next, c.loose || strings.HasPrefix(text, "sort") || strings.HasPrefix(text, "unique")
			count--
		}
	}
	c.Program += "x"
	return c
}

func python(flag bool) string { return map[bool]string{false: "False", true: "True"}[flag] }

func list[T any](items []T) string { return strings.ReplaceAll(fmt.Sprint(items), " ", ", ") }

func count(n int64) []int64 {
	indices := make([]int64, n)
	for i := range indices {
		indices[i] = int64(i)
	}
	return indices
}

// padSource walks an index back into an axis one bounce at a time.
func padSource(mode string, i, n int64) int64 {
	if n > 1 && mode != "edge" { // a whole number of every mode's periods, so that the walk is short
		i %= 2 * n * (n - 1)
	}
	for i < 0 || i >= n {
		switch {
		case mode == "edge" || n == 1:
			return min(max(i, 0), n-1)
		case mode == "wrap":
			return (i%n + n) % n
		case i < 0:
			i = -i - map[string]int64{"symmetric": 1}[mode]
		default:
			i = 2*n - 1 - i - map[string]int64{"reflect": 1}[mode]
		}
	}
	return i
}

func padStep(rng *rand.Rand, x Tensor, wide int) (string, Tensor) {
	mode := []string{"constant", "edge", "reflect", "symmetric", "wrap"}[rng.IntN(5)]
	if x.Shape.Size() == 0 {
		mode = "constant"
	}
	var widths, values [][2]int64
	for axis, n := range slices.Clone(x.Shape) {
		most := int64(3)
		if axis == wide && rng.IntN(2) == 0 {
			most = min(3*n+3, 400)
		}
		width, value := [2]int64{rng.Int64N(most), rng.Int64N(most)}, [2]int64{rng.Int64N(9), rng.Int64N(9)}
		widths, values = append(widths, width), append(values, value)
		before := x
		x = build(x.DType, x.Shape.With(axis, width[0]+n+width[1]), func(index []int64) []byte {
			i := index[axis] - width[0]
			if mode == "constant" && (i < 0 || i >= n) {
				return convert.To(x.DType, chunk.Int64, value[min(max(i+1, 0), 1)])
			}
			index[axis] = padSource(mode, i, n)
			return before.at(index)
		})
	}
	if mode == "constant" {
		return fmt.Sprintf("pad(x, %s, constant_values=%s)", list(widths), list(values)), x
	}
	return fmt.Sprintf("pad(x, %s, %q)", list(widths), mode), x
}

// perhapsFlat sometimes takes the place of an axis with None.
func perhapsFlat(rng *rand.Rand, x Tensor, axis int) (Tensor, int, string) {
	if rng.IntN(4) == 0 {
		return x.flat(), 0, "None"
	}
	return x, axis, fmt.Sprint(axis - len(x.Shape)*rng.IntN(2))
}

func repeatStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	x, axis, name := perhapsFlat(rng, x, axis)
	counts := slices.Repeat([]int64{1 + rng.Int64N(4)}, int(x.Shape[axis]))
	if len(counts) == 0 {
		return "", x
	}
	text := fmt.Sprint(counts[0])
	if form := rng.IntN(3); form > 0 && len(counts) < 10000 {
		for i := range counts {
			counts[i] = rng.Int64N(4)
		}
		text = fmt.Sprintf([]string{1: "%s", 2: "array(%s, 'uint8')[::-1][::-1]"}[form], list(counts))
	}
	var indices []int64
	for i, n := range counts {
		indices = append(indices, slices.Repeat([]int64{int64(i)}, int(n))...)
	}
	return fmt.Sprintf("repeat(x, %s, axis=%s)", text, name), x.pick(axis, indices)
}

func sliceStep(rng *rand.Rand, x Tensor, drop int) (string, Tensor) {
	var keys []string
	var shape chunk.Shape
	for axis, n := range slices.Clone(x.Shape) {
		step := []int64{1, 1, 1, 2, 3, 7, 600, -1, -1, -2, -5}[rng.IntN(11)]
		from, to := rng.Int64N(n/4+1), n-rng.Int64N(n/4+1)
		var indices []int64
		for i := from; i < to; i += max(step, -step) {
			indices = append(indices, i)
		}
		key := fmt.Sprintf("%d:%d:%d", from, to, step)
		if step < 0 && len(indices) > 0 {
			slices.Reverse(indices)
			key = fmt.Sprintf("%d:%d:%d", indices[0], from-1-n, step)
		}
		if axis == drop && n > 0 && rng.IntN(6) == 0 {
			indices = []int64{rng.Int64N(n)}
			key = fmt.Sprint(indices[0] - n)
		} else {
			shape = append(shape, int64(len(indices)))
		}
		if keys, x = append(keys, key), x.pick(axis, indices); rng.IntN(12) == 0 {
			keys, shape = append(keys, "None"), append(shape, 1)
		}
	}
	return "x[" + strings.Join(keys, ", ") + "]", Tensor{x.DType, shape, x.Data}
}

func orderStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	if x.DType.Kind() == chunk.Complex {
		return "", x
	}
	x, axis, name := perhapsFlat(rng, x, axis)
	descending, which := rng.IntN(2) == 0, rng.IntN(2)
	values, positions := x.sorted(axis, descending)
	result := []Tensor{values, positions}[which]
	if rng.IntN(2) == 0 {
		return fmt.Sprintf("%s(x, axis=%s, descending=%s)", []string{"sort", "argsort"}[which], name, python(descending)), result
	}
	k := rng.Int64N(x.Shape[axis]/[]int64{1, 64}[rng.IntN(2)] + 1)
	return fmt.Sprintf("topk(x, %d, axis=%s, largest=%s)[%d]", k, name, python(descending), which), result.pick(axis, count(k))
}
