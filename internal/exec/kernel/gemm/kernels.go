package gemm

import (
	"unsafe"

	"outcore/chunk"
	"outcore/internal/exec/kernel/cpu"
)

// kernels are those of one instruction set and one type of sums. This file has them in Go.
type kernels struct {
	size          int64 // of a sum
	height, width int64 // of a whole tile
	// whole multiplies tiles of the full width, and edges[i] narrower ones that take i+1 vectors.
	whole func(*tiles)
	edges []func(*tiles)
	// same reads operands that have the type of the sums, and widening those of float32 where the sums are float64.
	same, widening converting
}

// converting are the kernels that read operands of one type.
type converting struct {
	copy      func(*plane)
	transpose func(*plane) // its lines fill whole vectors of 32 bytes, and 4 divides their length
	scattered func(dst, src stack)
	// These are nil unless the sums are float64. The first two need 4 to divide the lines' count and their length.
	dots, addLines, anyDots, anyAddLines func(*lines)
}

// tiles is a run of products of one shape. Strides are in bytes, and the rows of b and c are dense.
type tiles struct {
	a, b, c                     unsafe.Pointer
	aRow, aStep, bStep, cRow    int64 // a step is along the inner axis
	aNext, bNext, cNext         int64 // from one product to the next
	count, rows, columns, depth int64
	add                         bool // to what c holds
}

// plane is dense lines of elements, and where to copy them.
type plane struct {
	dst, src                            unsafe.Pointer
	dstStride, srcStride, lines, length int64
}

// lines is the dense rows or columns of a matrix, a vector to multiply it by, and the sums to add the product to.
type lines struct {
	matrix                unsafe.Pointer
	vector, sums          *float64
	stride, count, length int64
}

type number interface{ float32 | float64 | int64 }

func kernelsFor(level cpu.Level, sums chunk.DType) *kernels {
	var k *kernels
	switch sums {
	case chunk.Float32:
		k = goKernels[float32]()
	case chunk.Int64:
		return goKernels[int64]()
	default:
		k = goKernels[float64]()
		k.same, k.widening = goDoubles[float64](), goDoubles[float32]()
	}
	k.useAssembly(level)
	return k
}

func goKernels[T number]() *kernels {
	return &kernels{size: sizeOf[T](), height: 8, width: 4, whole: multiplyTiles[T], edges: []func(*tiles){multiplyTiles[T]}, same: goPacking[T, T]()}
}

func goPacking[D, S number]() converting {
	return converting{copy: copyLines[D, S], transpose: transposeLines[D, S], scattered: scattered[D, S]}
}

func goDoubles[S number]() converting {
	k := goPacking[float64, S]()
	k.dots, k.addLines, k.anyDots, k.anyAddLines = dots[S], addLines[S], dots[S], addLines[S]
	return k
}

func sizeOf[T number]() int64 { return int64(unsafe.Sizeof(T(0))) }

func load[T number](base unsafe.Pointer, offset int64) T { return *(*T)(unsafe.Add(base, offset)) }

func store[T number](base unsafe.Pointer, offset int64, sum T, add bool) {
	if add {
		sum += load[T](base, offset)
	}
	*(*T)(unsafe.Add(base, offset)) = sum
}

// multiplyTiles takes tiles of any shape. It works on two rows and four columns at a time, which fit the registers.
func multiplyTiles[T number](t *tiles) {
	size := sizeOf[T]()
	for n := range t.count {
		for i := int64(0); i < t.rows; i += 2 {
			rows := min(2, t.rows-i)
			a, c := unsafe.Add(t.a, n*t.aNext+i*t.aRow), unsafe.Add(t.c, n*t.cNext+i*t.cRow)
			for j := int64(0); j < t.columns; {
				b, columns := unsafe.Add(t.b, n*t.bNext+j*size), int64(4)
				var sums [2][4]T
				if j+4 <= t.columns {
					sums = fourColumns[T](a, unsafe.Add(a, (rows-1)*t.aRow), b, t.aStep, t.bStep, t.depth)
				} else {
					columns = 1
					sums[0][0], sums[1][0] = oneColumn[T](a, unsafe.Add(a, (rows-1)*t.aRow), b, t.aStep, t.bStep, t.depth)
				}
				for row := range rows {
					for column, sum := range sums[row][:columns] {
						store(c, row*t.cRow+(j+int64(column))*size, sum, t.add)
					}
				}
				j += columns
			}
		}
	}
}

func fourColumns[T number](upper, lower, b unsafe.Pointer, aStep, bStep, depth int64) [2][4]T {
	var u0, u1, u2, u3, l0, l1, l2, l3 T
	for aAt, bAt := int64(0), int64(0); depth > 0; aAt, bAt, depth = aAt+aStep, bAt+bStep, depth-1 {
		u, l, row := load[T](upper, aAt), load[T](lower, aAt), (*[4]T)(unsafe.Add(b, bAt))
		u0, u1, u2, u3 = u0+u*row[0], u1+u*row[1], u2+u*row[2], u3+u*row[3]
		l0, l1, l2, l3 = l0+l*row[0], l1+l*row[1], l2+l*row[2], l3+l*row[3]
	}
	return [2][4]T{{u0, u1, u2, u3}, {l0, l1, l2, l3}}
}

func oneColumn[T number](upper, lower, b unsafe.Pointer, aStep, bStep, depth int64) (u, l T) {
	for k := range depth {
		x := load[T](b, k*bStep)
		u, l = u+load[T](upper, k*aStep)*x, l+load[T](lower, k*aStep)*x
	}
	return u, l
}

func copyLines[D, S number](p *plane) {
	for i := range p.lines {
		dst := unsafe.Slice((*D)(unsafe.Add(p.dst, i*p.dstStride)), p.length)
		for j, x := range unsafe.Slice((*S)(unsafe.Add(p.src, i*p.srcStride)), p.length) {
			dst[j] = D(x)
		}
	}
}

func transposeLines[D, S number](p *plane) {
	for i := range p.lines {
		for j, x := range unsafe.Slice((*S)(unsafe.Add(p.src, i*p.srcStride)), p.length) {
			store(p.dst, int64(j)*p.dstStride+i*sizeOf[D](), D(x), false)
		}
	}
}

// dots adds to each sum the dot product of a line and the vector.
func dots[S number](l *lines) {
	vector, sums := unsafe.Slice(l.vector, l.length), unsafe.Slice(l.sums, l.count)
	for i := range sums {
		var even, odd float64
		for j, x := range unsafe.Slice((*S)(unsafe.Add(l.matrix, int64(i)*l.stride)), l.length) {
			even, odd = odd, even+float64(x)*vector[j]
		}
		sums[i] += even + odd
	}
}

// addLines adds to the sums each line times its element of the vector.
func addLines[S number](l *lines) {
	sums := unsafe.Slice(l.sums, l.length)
	for i, weight := range unsafe.Slice(l.vector, l.count) {
		for j, x := range unsafe.Slice((*S)(unsafe.Add(l.matrix, int64(i)*l.stride)), l.length) {
			sums[j] += float64(x) * weight
		}
	}
}
