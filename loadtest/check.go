package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"outcore/chunk"
	"outcore/internal/exec/generate"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	_ "outcore/internal/format/formats" // for their endings
)

// The checks use none of the planner or the kernels. They stream through mapped .npy files in a process of their own,
// as a child would inherit the peak resident size of this one.

// array is a mapped .npy file. A vector counts as one column.
type array struct {
	shape         chunk.Shape
	rows, columns int64
	data          []byte
	values        []float32
}

func (a array) at(i, j int64) float32 { return a.values[i*a.columns+j] }

func mapArray(path string) (a array, err error) {
	source, err := format.Open(context.Background(), format.Address{Path: path})
	if err != nil {
		return a, err
	}
	defer source.Close()
	file, err := os.Open(path)
	if err != nil {
		return a, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil {
		a.data, err = unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		return a, err
	}
	l := source.Layout()
	a.shape, a.rows, a.columns, a.data = l.Shape, l.Shape[0], l.Shape[1:].Size(), a.data[info.Size()-l.Shape.Size()*l.DType.Size():]
	a.values = strided.As[float32](a.data)
	return a, nil
}

// shapes gives the shape of each result that is not that of its input.
var shapes = map[string]func(x array) chunk.Shape{
	"pad":        func(x array) chunk.Shape { return chunk.Shape{x.rows + 128, x.columns + 128} },
	"repeat":     func(x array) chunk.Shape { return chunk.Shape{x.rows / 2, 2 * x.columns} },
	"slice":      func(x array) chunk.Shape { return chunk.Shape{x.rows - 200, (x.columns + 1) / 2} },
	"chain":      func(x array) chunk.Shape { return chunk.Shape{(x.rows + 129) / 2, 2 * (x.columns + 128)} },
	"transpose":  func(x array) chunk.Shape { return chunk.Shape{x.columns, x.rows} },
	"reshape":    func(x array) chunk.Shape { return chunk.Shape{x.columns, x.rows} },
	"sum":        func(x array) chunk.Shape { return chunk.Shape{x.columns} },
	"percentile": func(x array) chunk.Shape { return chunk.Shape{x.columns} },
	"topk":       func(array) chunk.Shape { return chunk.Shape{100} },
	"zarr":       func(x array) chunk.Shape { return chunk.Shape{x.shape[0] + 4, x.shape[1] - 8, x.shape[2] - 8} },

	"topk-ascending": func(array) chunk.Shape { return chunk.Shape{100} },
}

func checkFiles(name, input, output string) error {
	x, err := mapArray(input)
	out, failed := mapArray(output)
	if err = errors.Join(err, failed); err != nil {
		return err
	}
	want := x.shape
	if shape := shapes[name]; shape != nil {
		want = shape(x)
	}
	if !slices.Equal(out.shape, want) {
		return fmt.Errorf("the result has shape %v, not %v", out.shape, want)
	}
	return findJob(name).check(x, out)
}

func reflect(i, n int64) int64 { return n - 1 - max(n-1-max(i, -i), max(i, -i)-(n-1)) }

// everywhere checks each element of a matrix, in squares so that a transposed input stays in cache.
func everywhere(out array, right func(i, j int64) bool) error {
	const side = 256
	var bands errgroup.Group
	bands.SetLimit(4)
	for top := int64(0); top < out.rows; top += side {
		bands.Go(func() error {
			for left := int64(0); left < out.columns; left += side {
				for i := top; i < min(top+side, out.rows); i++ {
					for j := left; j < min(left+side, out.columns); j++ {
						if !right(i, j) {
							return fmt.Errorf("element (%d, %d) is wrong", i, j)
						}
					}
				}
			}
			return nil
		})
	}
	return bands.Wait()
}

// moved returns the check of an operation that only moves elements, given where each comes from.
func moved(source func(x array, i, j int64) (int64, int64)) func(x, out array) error {
	return func(x, out array) error {
		return everywhere(out, func(i, j int64) bool {
			row, column := source(x, i, j)
			return out.values[i*out.columns+j] == x.values[row*x.columns+column]
		})
	}
}

func checkStencil(x, out array) error {
	return everywhere(out, func(i, j int64) bool {
		around := x.at(reflect(i+1, x.rows), j) + x.at(reflect(i-1, x.rows), j) + x.at(i, reflect(j+1, x.columns)) + x.at(i, reflect(j-1, x.columns))
		return out.at(i, j) == around-float32(4*x.at(i, j))
	})
}

func checkVolume(x, out array) error {
	from, to := strided.As[uint16](x.data), strided.As[uint16](out.data)
	source := func(axis int, i, cut int64) int64 { return cut + reflect(i-4, x.shape[axis]-2*cut) }
	return everywhere(array{rows: out.shape[:2].Size(), columns: 1}, func(line, _ int64) bool {
		row := from[(source(0, line/out.shape[1], 2)*x.shape[1]+source(1, line%out.shape[1], 8))*x.shape[2]:]
		for k, value := range to[line*out.shape[2]:][:out.shape[2]] {
			if value != row[source(2, int64(k), 8)] {
				return false
			}
		}
		return true
	})
}

// checkSorted checks that each column rises, and by a sum of hashes that it holds what the input's does.
func checkSorted(x, out array) error {
	sums, column := make([]uint64, x.columns), 0
	for i, value := range out.values {
		if i >= len(sums) && value < out.values[i-len(sums)] {
			return fmt.Errorf("element %d is out of order", i)
		}
		sums[column] += generate.Mix(uint64(math.Float32bits(value))) - generate.Mix(uint64(math.Float32bits(x.values[i])))
		if column++; column == len(sums) {
			column = 0
		}
	}
	if slices.Max(sums) != 0 {
		return errors.New("the result does not hold the input's elements")
	}
	return nil
}

// checkArgsort checks that pairs of value and position rise strictly, which also makes the positions distinct.
func checkArgsort(x, out array) error {
	order := strided.As[int64](out.data)
	for i := 1; i < len(order); i++ {
		if a, b := x.values[order[i-1]], x.values[order[i]]; a > b || a == b && order[i-1] >= order[i] {
			return fmt.Errorf("position %d is out of order", i)
		}
	}
	return nil
}

func checkTop(x, out array) error {
	got := strided.As[int64](out.data)
	var want []int64
	for i, least := int64(0), x.values[got[len(got)-1]]; i < x.rows && len(want) < 1e6; i++ {
		if x.values[i] >= least {
			want = append(want, i)
		}
	}
	slices.SortStableFunc(want, func(i, j int64) int { return slices.Compare(x.values[j:j+1], x.values[i:i+1]) })
	if len(want) < len(got) || !slices.Equal(got, want[:len(got)]) {
		return errors.New("these are not the positions of the largest elements")
	}
	return nil
}

func checkSums(x, out array) error {
	sums := make([]float64, x.columns)
	for i := range x.rows {
		for j, value := range x.values[i*x.columns:][:x.columns] {
			sums[j] += float64(value)
		}
	}
	return everywhere(out, func(j, _ int64) bool { return math.Abs(float64(out.values[j])-sums[j]) <= 1e-6*(1+math.Abs(sums[j])) })
}

// checkPercentile checks that nine tenths of each column lie below its result.
func checkPercentile(x, out array) error {
	below := make([]float64, x.columns)
	for i := range x.rows {
		for j, value := range x.values[i*x.columns:][:x.columns] {
			if value < out.values[j] {
				below[j]++
			}
		}
	}
	return everywhere(out, func(j, _ int64) bool { return math.Abs(below[j]-0.9*float64(x.rows-1)) <= 2 })
}
