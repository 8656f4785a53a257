package arrow

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
)

// listLevel is one level of the lists in a column.
type listLevel struct {
	length      int64 // of each list; -1 until the first has been seen
	offsetBytes int64 // 0 for lists of a fixed size, which have no offsets
}

// listLevels returns the levels of lists in a field, and the field of their innermost items.
func (f schemaField) listLevels() (levels []listLevel, leaf schemaField) {
	for leaf = f; len(levels) <= maxDepth; leaf = (schemaField{leaf.children(5)[0]}) {
		switch leaf.kind() {
		case "fixed lists":
			levels = append(levels, listLevel{length: int64(leaf.child(3).GetUint32Slot(slot(0), 0))})
		case "lists":
			levels = append(levels, listLevel{length: -1, offsetBytes: 4})
		case "large lists":
			levels = append(levels, listLevel{length: -1, offsetBytes: 8})
		default:
			return levels, leaf
		}
	}
	panic("its fields nest too deeply")
}

// items checks that some lists have the level's length, and returns which items are theirs. If the lists have
// offsets, those are in the buffer that take gives.
func (l *listLevel) items(f *format.File, take func() buffer, first, count int64) (firstItem, items int64, err error) {
	if err := (chunk.Shape{first + count + 1, max(l.length, 1)}).Check(chunk.Int64); err != nil {
		return 0, 0, err
	} else if l.offsetBytes == 0 {
		return first * l.length, count * l.length, nil
	}
	offsets := take()
	if count == 0 {
		return 0, 0, nil
	}
	stream, err := offsets.items(f, false, first, count+1, l.offsetBytes)
	block := make([]byte, min(count+1, 8192)*l.offsetBytes)
	var previous int64
	for i := int64(0); i <= count && err == nil; {
		unread := block[:min(int64(len(block)), (count+1-i)*l.offsetBytes)]
		for err = format.ReadExactly(stream, unread); len(unread) > 0 && err == nil; i, unread = i+1, unread[l.offsetBytes:] {
			offset := int64(int32(binary.LittleEndian.Uint32(unread)))
			if l.offsetBytes == 8 {
				offset = long(unread, 0)
			}
			switch length := offset - previous; {
			case offset < previous:
				return 0, 0, errors.New("it is malformed: the offsets of its lists go back")
			case i == 0:
				firstItem = offset
			case l.length < 0:
				l.length = length
			case length != l.length:
				return 0, 0, format.ErrRagged(l.length, length)
			}
			previous = offset
		}
	}
	if err != nil {
		return 0, 0, fmt.Errorf("reading the offsets of its lists: %w", err)
	}
	return firstItem, previous - firstItem, nil
}

// rowShape returns the shape of a field's rows, and the order of the column's axes if that is not C's.
func (f schemaField) rowShape(levels []listLevel, d chunk.DType) (row chunk.Shape, order []int, err error) {
	for _, level := range levels {
		row = append(row, max(level.length, 0))
	}
	if err := row.Check(d); err != nil || f.annotation(extensionName) != tensorExtension {
		return row, nil, err
	}
	var details struct {
		Shape       chunk.Shape
		Permutation []int
	}
	err = json.Unmarshal([]byte(f.annotation(extensionDetails)), &details)
	permutes := details.Permutation != nil
	if err != nil || details.Shape.Check(d) != nil || details.Shape.Size() != row.Size() || permutes && !strided.IsPermutation(details.Permutation, len(details.Shape)) {
		return nil, nil, errors.New("its fixed_shape_tensor has a shape that does not fit its data")
	}
	if row = slices.Clone(details.Shape); permutes { // axis i is the stored axis Permutation[i]
		order = make([]int, len(row)+1)
		for axis, stored := range details.Permutation {
			row[axis], order[stored+1] = details.Shape[stored], axis+1
		}
	}
	return row, order, nil
}
