package folds

import (
	"outcore/chunk"
	"outcore/internal/exec/strided"
)

// Found is the accumulator of ArgMin and ArgMax. Its position is negative until it has seen an element.
type Found struct {
	Position int64
	_        [8]byte
}

// found is a Found with its element. Alignment pads it to the same size.
type found[T number] struct {
	position int64
	value    T
}

// locating finds the first extreme of elements of type T. R is the unsigned integer of the same size, in which the
// vector kernel counts rows.
type locating[T number, R uint8 | uint16 | uint32 | uint64] struct {
	fold     *Fold
	greatest bool
}

func locator[T number](greatest bool) *Fold {
	f := &Fold{Result: chunk.Complex128, Identity: bytesOf(Found{Position: -1})}
	switch sizeOf[T]() {
	case 1:
		f.reduce = locating[T, uint8]{f, greatest}.reduce
	case 2:
		f.reduce = locating[T, uint16]{f, greatest}.reduce
	case 4:
		f.reduce = locating[T, uint32]{f, greatest}.reduce
	default:
		f.reduce = locating[T, uint64]{f, greatest}.reduce
	}
	f.Merge = &Fold{Result: f.Result, Identity: f.Identity, reduce: func(accBytes, parts []byte, d Dims, _ int64) {
		acc, candidates := strided.As[found[T]](accBytes), strided.As[found[T]](parts)
		for row := range d.Outer * d.Length {
			best := acc[row/d.Length*d.Inner:][:d.Inner]
			for i, candidate := range candidates[row*d.Inner:][:d.Inner] {
				if best[i].position < 0 || beats(candidate.value, best[i].value, greatest) {
					best[i] = candidate
				}
			}
		}
	}}
	f.Merge.Merge = f.Merge
	return f
}

// beats reports whether x takes the place of an earlier element.
func beats[T number](x, best T, greatest bool) bool {
	if greatest {
		return !(x <= best) && !isNaN(best)
	}
	return !(x >= best) && !isNaN(best)
}

func (l locating[T, R]) reduce(accBytes, elements []byte, d Dims, position int64) {
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	acc, m := strided.As[found[T]](accBytes), d.matrices(elements, sizeOf[T]())
	if m.stride >= vectorBytes {
		l.down(s, acc, m, 1, position)
		return
	}
	abreast, done := rowsAbreast(m.stride), int64(0)
	if l.fold.fold != nil && d.Length >= 2*leastRounds*abreast {
		l.down(s, acc, m.abreast(abreast), abreast, position)
		done = d.Length / abreast * abreast
	}
	if done == d.Length {
		return
	}
	m = m.slice(done, d.Length)
	for first, batch := int64(0), s.batch(m); first < m.groups; first += batch {
		l.down(s, acc[first*d.Inner:], s.turn(m.sliceGroups(first, batch)), 1, position+done)
	}
}

// down takes in the extreme of each column, a scratch buffer of them at a time. Each row of m is abreast rows of the
// elements, and then fits that buffer.
func (l locating[T, R]) down(s *scratch, acc []found[T], m matrices, abreast, position int64) {
	room, inner := scratchBytes/sizeOf[T](), m.columns/abreast
	mostRows := int64(min(uint64(^R(0)), 1<<31))
	for group, batch := int64(0), max(room/m.columns, 1); group < m.groups; group += batch {
		for column := int64(0); column < m.columns; column += room {
			for row := int64(0); row < m.rows; row += mostRows {
				part := m.sliceGroups(group, batch).slice(row, mostRows)
				part.data, part.columns = part.data[column*sizeOf[T]():], min(room, m.columns-column)
				values, rows := l.extremes(s, part)
				if abreast == 1 {
					l.take(acc[group*inner+column:], values, rows, position+row)
				} else {
					l.takeLanes(acc[group*inner:], values, rows, abreast, inner, position+row*abreast)
				}
			}
		}
	}
}

// extremes returns the extreme of each column of each group, and the first row that has it.
func (l locating[T, R]) extremes(s *scratch, m matrices) ([]T, []R) {
	values, rows := strided.As[T](s.lanes[:])[:m.groups*m.columns], strided.As[R](s.rows[:])[:m.groups*m.columns]
	if l.fold.fold != nil && m.columns*sizeOf[T]() >= vectorBytes {
		l.fold.fold(m.walk(sizeOf[T](), &s.lanes[0], &s.rows[0]))
		return values, rows
	}
	clear(rows)
	for group := range m.groups {
		best, at := values[group*m.columns:][:m.columns], rows[group*m.columns:][:m.columns]
		copy(best, strided.As[T](m.row(group, 0)))
		if m.columns == 1 && m.stride == sizeOf[T]() {
			best[0], at[0] = l.first(strided.As[T](m.row(group, 0))[:m.rows])
			continue
		}
		for row := int64(1); row < m.rows; row++ {
			for i, x := range strided.As[T](m.row(group, row))[:len(best)] {
				if beats(x, best[i], l.greatest) {
					best[i], at[i] = x, R(row)
				}
			}
		}
	}
	return values, rows
}

func (l locating[T, R]) first(xs []T) (best T, at R) {
	best = xs[0]
	for i, x := range xs {
		if beats(x, best, l.greatest) {
			best, at = x, R(i)
		}
	}
	return best, at
}

func (l locating[T, R]) take(acc []found[T], values []T, rows []R, position int64) {
	acc, rows = acc[:len(values)], rows[:len(values)]
	for i, x := range values {
		if acc[i].position < 0 || beats(x, acc[i].value, l.greatest) {
			acc[i].position, acc[i].value = position+int64(rows[i]), x
		}
	}
}

// takeLanes is take for candidates of shape (any, abreast, inner), which are not in the order of their positions.
func (l locating[T, R]) takeLanes(acc []found[T], values []T, rows []R, abreast, inner, position int64) {
	for ; len(values) > 0; acc, values, rows = acc[inner:], values[abreast*inner:], rows[abreast*inner:] {
		for column := range inner {
			best := column
			for i := column + inner; i < abreast*inner; i += inner {
				if beats(values[best], values[i], l.greatest) {
					continue
				}
				if rows[i] < rows[best] || beats(values[i], values[best], l.greatest) {
					best = i
				}
			}
			if a := &acc[column]; a.position < 0 || beats(values[best], a.value, l.greatest) {
				a.position, a.value = position+int64(rows[best])*abreast+best/inner, values[best]
			}
		}
	}
}
