package naive

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"outcore/chunk"
	"outcore/internal/exec/convert"
	"outcore/internal/exec/strided"
)

// These steps count, group and look up.

func vector(elements []int64) Tensor {
	return Tensor{chunk.Int64, chunk.Shape{int64(len(elements))}, strided.BytesOf(elements)}
}

// onReals makes a step apply only to real tensors that have elements.
func onReals(do step) step {
	return func(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
		if x.DType.Kind() == chunk.Complex || x.Shape.Size() == 0 {
			return "", x
		}
		return do(rng, x, axis)
	}
}

// nans returns which elements of a real tensor are NaN.
func (t Tensor) nans() []bool {
	var nans []bool
	for _, x := range convert.From[float64](chunk.Float64, t.DType, t.Data) {
		nans = append(nans, math.IsNaN(x))
	}
	return nans
}

// uniqueStep takes one result of unique, of the elements or along an axis.
func uniqueStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	inverseShape, name := chunk.Shape{x.Shape[axis]}, fmt.Sprint(axis)
	if rng.IntN(2) == 0 {
		x, axis, inverseShape, name = x.flat(), 0, x.Shape, "None"
	}
	length, inner, compare, nans := x.Shape[axis], x.Shape[axis+1:].Size(), x.comparer(false), x.nans()
	compareRows := func(i, j int64) (sign int, hasNaN bool) {
		for k := int64(0); k < x.Shape.Size()/length && sign == 0; k++ {
			first := k/inner*inner*length + k%inner
			sign, hasNaN = compare(first+i*inner, first+j*inner), hasNaN || nans[first+i*inner]
		}
		return sign, hasNaN
	}
	order := count(length)
	slices.SortStableFunc(order, func(i, j int64) int { sign, _ := compareRows(i, j); return sign })
	var firsts, counts []int64
	inverse := make([]int64, length)
	for k, i := range order {
		if sign, hasNaN := compareRows(order[max(k-1, 0)], i); k == 0 || sign != 0 || hasNaN && len(x.Shape) > 1 {
			firsts, counts = append(firsts, i), append(counts, 0)
		}
		inverse[i] = int64(len(firsts) - 1)
		counts[len(counts)-1]++
	}
	results := []Tensor{x.pick(axis, firsts), vector(firsts), {chunk.Int64, inverseShape, strided.BytesOf(inverse)}, vector(counts)}
	which := rng.IntN(len(results))
	return fmt.Sprintf("unique(x, True, True, True, %s)[%d]", name, which), results[which]
}

// searchStep looks each element up among some of the others.
func searchStep(rng *rand.Rand, x Tensor, _ int) (string, Tensor) {
	every, compare, nans := []int64{2, 3, 50}[rng.IntN(3)], x.comparer(false), x.nans()
	var table []int64
	for i := int64(0); i < x.Shape.Size(); i += every {
		table = append(table, i)
	}
	slices.SortFunc(table, compare)
	ranks, members, right := make([]int64, x.Shape.Size()), make([]byte, x.Shape.Size()), rng.IntN(2) == 0
	for i := range x.Shape.Size() {
		below, found := slices.BinarySearchFunc(table, i, compare)
		if ranks[i] = int64(below); right {
			ranks[i] = int64(sort.Search(len(table), func(k int) bool { return compare(table[k], i) > 0 }))
		}
		if found && !nans[i] {
			members[i] = 1
		}
	}
	if rng.IntN(2) == 0 {
		return fmt.Sprintf("isin(x, x.ravel()[::%d])", every), Tensor{chunk.Bool, x.Shape, members}
	}
	side := "left"
	if right {
		side = "right"
	}
	return fmt.Sprintf("searchsorted(sort(x.ravel()[::%d]), x, %q)", every, side), Tensor{chunk.Int64, x.Shape, strided.BytesOf(ranks)}
}

// nonzeroStep finds the elements that equal the last, or those that do not.
func nonzeroStep(rng *rand.Rand, x Tensor, _ int) (string, Tensor) {
	compare, nans, last, equal := x.comparer(false), x.nans(), x.Shape.Size()-1, rng.IntN(2) == 0
	var indices []int64
	for i := range x.Shape.Size() {
		for axis := 0; axis < len(x.Shape) && (compare(i, last) == 0 && !nans[i]) == equal; axis++ {
			indices = append(indices, i/x.Shape[axis+1:].Size()%x.Shape[axis])
		}
	}
	shape := chunk.Shape{int64(len(indices) / len(x.Shape)), int64(len(x.Shape))}
	return fmt.Sprintf("argwhere((x == x.ravel()[-1]) == %s)", python(equal)), Tensor{chunk.Int64, shape, strided.BytesOf(indices)}
}

// lexsortStep orders each lane, and its ties by their lane's mirror image.
func lexsortStep(_ *rand.Rand, x Tensor, axis int) (string, Tensor) {
	compare, length, inner, orders := x.comparer(false), x.Shape[axis], x.Shape[axis+1:].Size(), make([]int64, x.Shape.Size())
	for lane := range x.Shape.Size() / length {
		first, order := lane/inner*inner*length+lane%inner, count(length)
		slices.SortStableFunc(order, func(i, j int64) int {
			if sign := compare(first+i*inner, first+j*inner); sign != 0 {
				return sign
			}
			return compare(first+(length-1-i)*inner, first+(length-1-j)*inner)
		})
		for i, position := range order {
			orders[first+int64(i)*inner] = position
		}
	}
	return fmt.Sprintf("lexsort((flip(x, %d), x), %[1]d)", axis), Tensor{chunk.Int64, x.Shape, strided.BytesOf(orders)}
}

// groupStep folds few groups or many, none of which is empty. Some labels are left out.
func groupStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	length := x.Shape[axis]
	size := 1 + rng.Int64N([]int64{min(length, 5), length}[rng.IntN(2)])
	period := min(size+2, length)
	first := min(period-size, 1)
	name := []string{"sum", "max", "argmin", "median"}[rng.IntN(4)]
	text := fmt.Sprintf("groupby(x, arange(%d)[::-1] %% %d - %d, %q, %d, %d)", length, period, first, name, axis, size)
	if name == "median" {
		text = "(groupby(x.astype('int16')" + text[len("groupby(x"):] + " * 2).astype('int64')"
	}
	return text, integers(x.Shape.With(axis, size), func(index []int64) int64 {
		var members []int64
		for index[axis] = (length - 1 - index[axis] - first) % period; index[axis] < length; index[axis] += period {
			members = append(members, x.integer(index))
		}
		switch name {
		case "sum":
			return total(members)
		case "max":
			return slices.Max(members)
		case "argmin":
			return int64(slices.Index(members, slices.Min(members)))
		}
		for i := range members {
			members[i] = int64(int16(members[i]))
		}
		slices.Sort(members)
		return members[(len(members)-1)/2] + members[len(members)/2]
	})
}

// countStep counts the elements' remainders, as integers or in a histogram.
func countStep(rng *rand.Rand, x Tensor, _ int) (string, Tensor) {
	counts := make([]int64, 1+rng.IntN([]int{20, 20000}[rng.IntN(2)]))
	size := int64(len(counts))
	for _, value := range strided.As[int64](x.Data) {
		counts[(value%size+size)%size]++
	}
	if rng.IntN(2) == 0 {
		return fmt.Sprintf("histogram(x %% %d, %[1]d, (0, %[1]d))[0]", size), vector(counts)
	}
	return fmt.Sprintf("bincount(x.ravel() %% %d, minlength=%[1]d)", size), vector(counts)
}

// shuffleStep shuffles an axis, and puts it back in order.
func shuffleStep(rng *rand.Rand, x Tensor, axis int) (string, Tensor) {
	return fmt.Sprintf("take(random.permutation(x, %d, axis=%d), argsort(random.permutation(%d, %[1]d)), %[2]d)", rng.IntN(99), axis, x.Shape[axis]), x
}
