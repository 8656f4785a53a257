package parquet

import (
	"errors"
	"io"
	"slices"

	"outcore/chunk"
	"outcore/internal/format"
)

// Parquet has no list of a fixed length. A column of lists is one sequence of entries, each with a repetition level,
// which is the depth of the list that it goes on with (0 for a new row), and a definition level, which tells how deep
// the entry exists. So the shape of the rows is taken from the first, and the others are checked as they are read.

// ruler measures the lists of a column.
type ruler struct {
	lists   []uint8     // as Column.lists
	shape   chunk.Shape // the length of the lists at each depth, or -1 until one has ended
	lengths []int64     // so far, of the lists that the last entry is in
	rows    int64       // that have begun
}

func newRuler(c Column) *ruler {
	m := &ruler{lists: c.lists, shape: slices.Repeat(chunk.Shape{-1}, len(c.lists))}
	copy(m.shape, c.Row)
	return m
}

// end ends the lists below a depth.
func (m *ruler) end(depth int) error {
	for ; len(m.lengths) > depth; m.lengths = m.lengths[:len(m.lengths)-1] {
		last := len(m.lengths) - 1
		if m.shape[last] < 0 {
			m.shape[last] = m.lengths[last]
		} else if m.shape[last] != m.lengths[last] {
			return format.ErrRagged(m.shape[last], m.lengths[last])
		}
	}
	return nil
}

func (m *ruler) add(repetition, definition uint64) error {
	if repetition > uint64(len(m.lengths)) || repetition > 0 && definition < uint64(m.lists[repetition-1]) {
		return malformed("a page goes on with a list that has not begun")
	} else if err := m.end(int(repetition)); err != nil {
		return err
	}
	if repetition == 0 {
		m.rows++
	} else {
		m.lengths[repetition-1]++
	}
	for _, hasItem := range m.lists[repetition:] {
		if definition+1 < uint64(hasItem) {
			return format.ErrNullRows
		} else if definition < uint64(hasItem) {
			m.lengths = append(m.lengths, 0)
			break
		}
		m.lengths = append(m.lengths, 1)
	}
	return nil
}

// measure returns the shape of a reader's first row, or of all of them. It has to be the column's, if that is known.
func (r *Reader) measure(all bool) (chunk.Shape, error) {
	m := newRuler(r.column)
	for all || m.rows <= 1 {
		n, err := r.advance()
		if errors.Is(err, io.EOF) {
			if err := m.end(0); err != nil {
				return nil, err
			}
			break
		} else if err == nil {
			err = errors.Join(r.repetitions.decode(r.numbers[:n]), r.definitions.decode(r.levels[:n]))
		}
		for i := 0; i < n && err == nil && (all || m.rows <= 1); i++ {
			err = m.add(r.numbers[i], r.levels[i])
		}
		if err != nil {
			return nil, err
		}
	}
	for depth, length := range m.shape {
		m.shape[depth] = max(length, 0)
	}
	return m.shape, nil
}

// checkRepetitions checks that lists begin among the last n entries just where the shape of the rows says.
func (r *Reader) checkRepetitions(n int) error {
	levels, row := r.numbers[:n], r.column.Row
	if err := r.repetitions.decode(levels); err != nil {
		return err
	}
	first, deepest, length := r.position-int64(n), uint64(len(row)), row[len(row)-1]
	var wrong uint64
	for i := (length - first%length) % length; i < int64(n); i += length {
		wrong, levels[i] = wrong|(levels[i]^repetitionOfList(row, (first+i)/length)), deepest
	}
	for _, level := range levels {
		wrong |= level ^ deepest
	}
	if wrong != 0 {
		return r.misfit()
	}
	return nil
}

// repetitionOfList returns the repetition level of the first entry of an innermost list, given how many come before it.
func repetitionOfList(row chunk.Shape, lists int64) uint64 {
	depth := len(row) - 1
	for ; depth > 0 && lists%row[depth-1] == 0; depth-- {
		lists /= row[depth-1]
	}
	return uint64(depth)
}

// misfit returns why the rows of the chunk at hand do not all have the column's shape.
func (r *Reader) misfit() error {
	if _, err := r.another(r.chunk).measure(true); err != nil {
		return err
	}
	return errMisfit
}

var errMisfit = malformed("a column does not fit its row group")
