package main

import "fmt"

// instructions is an instruction set, and the largest tile whose sums fit its registers.
type instructions struct {
	name, register string
	bytes          int // in a vector
	rows, vectors  int
}

var (
	avx2   = instructions{"AVX2", "Y", 32, 6, 2}
	avx512 = instructions{"AVX512", "Z", 64, 8, 3}
)

// tileKernel multiplies tiles that are some vectors wide, of floats of some size. In an edge kernel the last vector is
// masked, so it touches no element past the tile's columns.
//
// R8 and on point to the rows of a, AX is the offset along them, and BX points to the row of b.
type tileKernel struct {
	set           instructions
	size, vectors int
	edge          bool
}

func (k tileKernel) name() string {
	if k.edge {
		return fmt.Sprintf("edge%dx%d%s", 8*k.size, k.vectors, k.set.name)
	}
	return fmt.Sprintf("tile%d%s", 8*k.size, k.set.name)
}

// precision is the last letter of an instruction on the kernel's floats.
func (k tileKernel) precision() string {
	if k.size == 4 {
		return "S"
	}
	return "D"
}

// The vector registers hold the sums, then a row of b, then an element of a. The last holds the mask of AVX2.

func (k tileKernel) register(n int) string      { return fmt.Sprint(k.set.register, n) }
func (k tileKernel) sum(row, vector int) string { return k.register(row*k.vectors + vector) }
func (k tileKernel) b(vector int) string        { return k.register(k.set.rows*k.vectors + vector) }
func (k tileKernel) a() string                  { return k.register((k.set.rows + 1) * k.vectors) }

// move loads or stores one of the vectors of a row.
func (k tileKernel) move(vector int, from, to string) {
	masked, stores := k.edge && vector == k.vectors-1, from[0] == k.set.register[0]
	switch {
	case !masked:
		emit("VMOVUP%s %s, %s", k.precision(), from, to)
	case k.set == avx2:
		emit("VMASKMOVP%s %s, Y15, %s", k.precision(), from, to)
	case stores:
		emit("VMOVUP%s %s, K1, %s", k.precision(), from, to)
	default:
		emit("VMOVUP%s.Z %s, K1, %s", k.precision(), from, to)
	}
}

// place is the address of a vector of the row that BX points to.
func (k tileKernel) place(vector int) string { return fmt.Sprintf("%d(BX)", vector*k.set.bytes) }

func (k tileKernel) write() {
	function(k.name(), 40)
	if k.edge {
		k.loadMask()
	}
	for i, field := range []string{"a", "b", "c", "count"} {
		emit("MOVQ tiles_%s(DI), AX", field)
		emit("MOVQ AX, %s-%d(SP)", field, 8*(i+1))
	}
	emit("MOVQ tiles_aStep(DI), DX")
	emit("MOVQ tiles_bStep(DI), SI")
	emit("IMUL3Q $%d, tiles_aRow(DI), AX", k.set.rows)
	emit("MOVQ AX, ahead-40(SP)")
	label("tile")
	k.start()
	k.multiply()
	k.store()
	for i, field := range []string{"a", "b", "c"} {
		emit("MOVQ tiles_%sNext(DI), AX", field)
		emit("ADDQ AX, %s-%d(SP)", field, 8*(i+1))
	}
	emit("MOVQ tiles_aRow(DI), AX")
	emit("ADDQ AX, ahead-40(SP)")
	emit("DECQ count-32(SP)")
	emit("JNZ tile")
	leave()
}

func (k tileKernel) loadMask() {
	emit("MOVQ tiles_columns(DI), CX")
	emit("SUBQ $%d, CX", (k.vectors-1)*k.set.bytes/k.size)
	if k.set == avx512 {
		emit("MOVQ $-1, AX")
		emit("BZHIQ CX, AX, AX")
		emit("KMOVW AX, K1")
		return
	}
	emit("NEGQ CX")
	emit("LEAQ masks<>+32(SB), AX")
	emit("VMOVDQU (AX)(CX*%d), Y15", k.size)
}

// start clears the sums and points to the rows of a. Rows that the tile lacks repeat its first, and are not stored.
func (k tileKernel) start() {
	emit("MOVQ a-8(SP), R8")
	emit("MOVQ c-24(SP), BX")
	emit("MOVQ tiles_rows(DI), CX")
	emit("MOVQ tiles_aRow(DI), AX")
	for row := range k.set.rows {
		if row > 0 {
			emit("LEAQ (R%d)(AX*1), R%d", 7+row, 8+row)
			emit("CMPQ CX, $%d", row)
			emit("CMOVQLE R8, R%d", 8+row)
			emit("ADDQ tiles_cRow(DI), BX")
		}
		for at := 0; at < k.vectors*k.set.bytes; at += 64 {
			emit("PREFETCHT0 %d(BX)", at+63)
		}
		for vector := range k.vectors {
			emit("VXORPS %s, %[1]s, %[1]s", k.sum(row, vector))
		}
	}
}

// multiply goes along the inner axis. Each tile of a run also prefetches one more of the rows that follow its own in a,
// as the next run is likely to have those.
func (k tileKernel) multiply() {
	emit("MOVQ b-16(SP), BX")
	emit("MOVQ tiles_depth(DI), CX")
	emit("XORQ AX, AX")
	emit("MOVQ ahead-40(SP), DI")
	emit("ADDQ R8, DI")
	emit("PCALIGN $32")
	label("step")
	for vector := range k.vectors {
		k.move(vector, k.place(vector), k.b(vector))
	}
	for row := range k.set.rows {
		emit("VBROADCASTS%s (R%d)(AX*1), %s", k.precision(), 8+row, k.a())
		for vector := range k.vectors {
			emit("VFMADD231P%s %s, %s, %s", k.precision(), k.b(vector), k.a(), k.sum(row, vector))
		}
	}
	emit("PREFETCHT1 (DI)(AX*1)")
	emit("ADDQ DX, AX")
	emit("ADDQ SI, BX")
	emit("DECQ CX")
	emit("JNZ step")
	emit("MOVQ p+0(FP), DI")
}

// store sets the rows of c to the sums, after adding to those what c holds if the tile says so.
func (k tileKernel) store() {
	emit("MOVQ tiles_cRow(DI), AX")
	emit("CMPB tiles_add(DI), $0")
	emit("JEQ added")
	k.eachRow("added", func(row, vector int) {
		k.move(vector, k.place(vector), k.a())
		emit("VADDP%s %s, %s, %[3]s", k.precision(), k.a(), k.sum(row, vector))
	})
	k.eachRow("stored", func(row, vector int) { k.move(vector, k.sum(row, vector), k.place(vector)) })
}

// eachRow points BX to each row of c that the tile has, and ends at a label.
func (k tileKernel) eachRow(end string, do func(row, vector int)) {
	emit("MOVQ c-24(SP), BX")
	for row := range k.set.rows {
		if row > 0 {
			emit("CMPQ CX, $%d", row)
			emit("JEQ %s", end)
			emit("ADDQ AX, BX")
		} else {
			emit("MOVQ tiles_rows(DI), CX")
		}
		for vector := range k.vectors {
			do(row, vector)
		}
	}
	label(end)
}
