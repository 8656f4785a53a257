package main

import (
	"fmt"

	"outcore/chunk"
)

// walker writes a kernel that goes down the rows of a matrix with a vector of accumulators for each few columns. It
// takes four vectors at a time, then one, and ends with one that overlaps those before it, so that any number of
// columns from one vector up needs no scalar code.
//
// DI, SI and DX are the group's accumulators, elements and results, BX is the column, and AX and R14 are the row of
// elements and of results. Y0 to Y3 are the accumulators, Y8 to Y11 are free, and Y12 to Y15 hold constants.
type walker struct {
	element, accumulator int64 // sizes
	constants            func()
	// begin and end come before and after the rows, for each vector. Only the overlapping vector is last.
	begin func(vector int, last bool)
	row   func(vector int)
	end   func(vector int)
	// group comes before each group, with BX at the overlapping vector, and nextRow after each row.
	group, nextRow func()
}

func (w walker) lanes() int64 { return 32 / w.accumulator }

// source returns the address of a vector's elements in the current row.
func (w walker) source(vector int) string {
	return fmt.Sprintf("%d(AX)", int64(vector)*w.lanes()*w.element)
}

// at returns the address of a vector's accumulators or results, from a base register.
func (w walker) at(base string, vector int) string {
	return fmt.Sprintf("%d(%s)(BX*%d)", 32*vector, base, w.accumulator)
}

func (w walker) write(table, prefix, kind string, d chunk.DType) {
	function(prefix+kind+goNames[d], "(w walk)", 64, table, fmt.Sprintf("{%s, chunk.%s}", kind, goNames[d]))
	w.constants()
	emit("MOVQ w_acc+0(FP), DI")
	emit("MOVQ w_src+8(FP), SI")
	emit("MOVQ w_dst+16(FP), DX")
	emit("MOVQ w_columns+24(FP), CX")
	emit("MOVQ w_stride+40(FP), R9")
	emit("MOVQ w_groups+48(FP), R11")
	label("group")
	emit("LEAQ -%d(CX), BX", w.lanes())
	w.group()
	emit("XORL BX, BX")
	for _, vectors := range []int{4, 1} {
		label(fmt.Sprint("columns", vectors))
		emit("LEAQ %d(BX), R12", int64(vectors)*w.lanes())
		emit("CMPQ R12, CX")
		emit("JG after%d", vectors)
		w.rows(fmt.Sprint("rows", vectors), vectors, false)
		emit("MOVQ R12, BX")
		emit("JMP columns%d", vectors)
		label(fmt.Sprint("after", vectors))
	}
	emit("CMPQ BX, CX")
	emit("JE next")
	emit("LEAQ -%d(CX), BX", w.lanes())
	w.rows("overlap", 1, true)
	label("next")
	emit("LEAQ (DI)(CX*%d), DI", w.accumulator)
	emit("LEAQ (DX)(CX*%d), DX", w.accumulator)
	emit("ADDQ w_groupStride+56(FP), SI")
	emit("DECQ R11")
	emit("JG group")
	leave()
}

func (w walker) rows(name string, vectors int, last bool) {
	emit("LEAQ (SI)(BX*%d), AX", w.element)
	emit("MOVQ w_rows+32(FP), R13")
	for v := range vectors {
		w.begin(v, last)
	}
	label(name)
	for v := range vectors {
		w.row(v)
	}
	w.nextRow()
	emit("ADDQ R9, AX")
	emit("DECQ R13")
	emit("JG %s", name)
	for v := range vectors {
		w.end(v)
	}
}

// walker returns the walk that folds a step into accumulators in memory. Y4 keeps those of the overlapping vector as
// they were, so that no element counts twice.
func (s step) walker() walker {
	w := walker{element: s.dtype.Size(), accumulator: s.accumulator, constants: s.constants, nextRow: func() {}}
	w.group = func() { emit("VMOVDQU %s, Y4", w.at("DI", 0)) }
	w.begin = func(v int, last bool) {
		if last {
			emit("VMOVDQA Y4, Y0")
		} else {
			emit("VMOVDQU %s, Y%d", w.at("DI", v), v)
		}
	}
	w.row = func(v int) { s.apply(w.source(v), fmt.Sprint("Y", v)) }
	w.end = func(v int) { emit("VMOVDQU Y%d, %s", v, w.at("DI", v)) }
	return w
}

func (s step) fold() { s.walker().write("foldKernels", "fold", s.kind, s.dtype) }

// scan is fold, and also stores the accumulators after each row. It takes one group, and groupStride is the distance
// between the rows of results.
func (s step) scan() {
	w := s.walker()
	begin, row := w.begin, w.row
	w.begin = func(v int, last bool) {
		if begin(v, last); v == 0 {
			emit("LEAQ %s, R14", w.at("DX", 0))
		}
	}
	w.row = func(v int) {
		row(v)
		emit("VMOVDQU Y%d, %d(R14)", v, 32*v)
	}
	w.nextRow = func() { emit("ADDQ w_groupStride+56(FP), R14") }
	w.write("scanKernels", "scan", s.kind, s.dtype)
}

// locate writes the extreme of each column, and the first row that has it as an integer of the same size. Y4 to Y7
// hold those rows, and Y13 the current one.
func locate(kind string, d chunk.DType, greatest bool) {
	size := d.Size()
	w := walker{element: size, accumulator: size, group: func() {}}
	w.constants = func() {
		emit("VPCMPEQD Y12, Y12, Y12")
		constant(1<<63, 15)
	}
	w.begin = func(v int, _ bool) {
		if v == 0 {
			emit("VPXOR Y13, Y13, Y13")
		}
		emit("VMOVDQU %s, Y%d", w.source(v), v)
		emit("VPXOR Y%d, Y%[1]d, Y%[1]d", 4+v)
	}
	w.row = func(v int) {
		best := fmt.Sprint("Y", v)
		emit("VMOVDQU %s, Y8", w.source(v))
		switch {
		case d.Kind() == chunk.Float:
			beats := notGreaterOrEqual
			if greatest {
				beats = notLessOrEqual
			}
			emit("VCMP%s $%d, %s, Y8, Y9", floatSuffix(size), beats, best)
			emit("VCMP%s $%d, %s, %[3]s, Y10", floatSuffix(size), ordered, best)
			emit("VPAND Y10, Y9, Y9")
		case size == 8:
			compareQuads(d, best, greatest)
		default:
			emit("%s Y8, %s, Y8", integerExtreme(d, greatest), best)
			emit("VPCMPEQ%s Y8, %s, Y9", integerSuffix(size), best)
			emit("VMOVDQA Y8, %s", best)
			emit("VPBLENDVB Y9, Y%d, Y13, Y%[1]d", 4+v)
			return
		}
		emit("VPBLENDVB Y9, Y8, %s, %[1]s", best)
		emit("VPBLENDVB Y9, Y13, Y%d, Y%[1]d", 4+v)
	}
	w.nextRow = func() { emit("VPSUB%s Y12, Y13, Y13", integerSuffix(size)) }
	w.end = func(v int) {
		emit("VMOVDQU Y%d, %s", v, w.at("DI", v))
		emit("VMOVDQU Y%d, %s", 4+v, w.at("DX", v))
	}
	w.write("foldKernels", "locate", kind, d)
}
