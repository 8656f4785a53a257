package zarr

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// An array of strings is read whole, to be copied. It is parsed as if each element were a byte.

// variableText is the codec that writes a count, and then each string after its length.
const variableText = "vlen-utf8"

// textType is how strings are kept.
type textType struct {
	// width is the bytes of each, which is padded with zeros, or 0 for variableText.
	width int64
	// utf32 says that a character is four bytes. Otherwise they are in UTF-8.
	utf32 bool
}

// textOfCode returns nil unless a type string of NumPy's is one of strings.
func textOfCode(code string, codecs []named) *textType {
	bare := strings.TrimLeft(code, "<>|=")
	length, _ := strconv.ParseInt(strings.TrimLeft(bare, "US"), 10, 24) // what is no number gives none
	switch {
	case bare == "O" && slices.ContainsFunc(codecs, func(c named) bool { return c.Name == variableText }):
		return &textType{}
	case length > 0 && bare[0] == 'U':
		return &textType{4 * length, true}
	case length > 0 && bare[0] == 'S':
		return &textType{length, false}
	}
	return nil
}

// textOfName returns nil unless a data type of version 3 is one of strings.
func textOfName(t named) *textType {
	switch width := t.Configuration.LengthBytes; {
	case t.Name == "string":
		return &textType{}
	case width > 0 && (t.Name == "fixed_length_utf32" || t.Name == "null_terminated_bytes"):
		return &textType{width, t.Name == "fixed_length_utf32"}
	}
	return nil
}

var errTextSize = errors.New("it is damaged: it does not hold as many strings as its shape needs")

// split returns the strings of a chunk.
func (t textType) split(data []byte, count int64, bigEndian bool) (values []string, err error) {
	if t.width == 0 {
		return splitVariable(data, count)
	} else if int64(len(data))/t.width != count || t.utf32 && t.width%4 != 0 {
		return nil, errTextSize
	}
	for element := range slices.Chunk(data[:count*t.width], int(t.width)) {
		if t.utf32 {
			numberType{chunk.Uint32, bigEndian}.swap(element)
			element = []byte(string(strided.As[rune](slices.Clone(element))))
		}
		values = append(values, string(bytes.TrimRight(element, "\x00")))
	}
	return values, nil
}

func splitVariable(data []byte, count int64) (values []string, err error) {
	if len(data) < 4 || int64(binary.LittleEndian.Uint32(data)) != count {
		return nil, errTextSize
	}
	for data = data[4:]; int64(len(values)) < count; {
		if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
			return nil, errTextSize
		}
		end := 4 + binary.LittleEndian.Uint32(data)
		values, data = append(values, string(data[4:end])), data[end:]
	}
	return values, nil
}

// joinVariable is the inverse of splitVariable.
func joinVariable(values []string) []byte {
	data := binary.LittleEndian.AppendUint32(nil, uint32(len(values)))
	for _, text := range values {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(text))), text...)
	}
	return data
}

// readText reads all of an array of strings.
func (a *array) readText(ctx context.Context, bucket objects.Bucket, key string) ([]string, error) {
	const mostStrings = format.MaxMetadata / 16
	p, cell := a.chunk, a.chunk.cell(false)
	if p.inner != nil {
		return nil, errors.New("strings in shards are not supported")
	} else if max(a.shape.Size(), cell.Size()) > mostStrings {
		return nil, fmt.Errorf("it or a chunk of it has more than the %d strings that can be read", mostStrings)
	}
	var fill string
	if a.text.utf32 || a.text.width == 0 {
		_ = json.Unmarshal(a.fill, &fill) // null stands for the empty one
	}
	values, room := slices.Repeat([]string{fill}, int(a.shape.Size())), format.MaxMetadata
	for box := range strided.Cells(a.shape, cell) {
		name := a.keys.of(box, cell)
		data, err := getMetadata(ctx, bucket, path.Join(key, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err == nil {
			data, err = format.Decode(p.filters, data)
		}
		var inChunk []string
		if room -= len(data); err == nil && room < 0 {
			err = fmt.Errorf("the strings are above the limit of %d bytes", format.MaxMetadata)
		} else if err == nil {
			inChunk, err = a.text.split(data, cell.Size(), p.bigEndian)
		}
		if err == nil && slices.ContainsFunc(inChunk, func(text string) bool { return !utf8.ValidString(text) }) {
			err = fmt.Errorf("it holds bytes that are not text, and %w", format.ErrNotNumbers)
		}
		if err != nil {
			return nil, fmt.Errorf("chunk %s: %w", name, err)
		}
		from := places(strided.Ordered(nil, 1, cell, p.order).Box(chunk.Whole(box.Shape())))
		for i, to := range places(strided.Dense(nil, 1, a.shape).Box(box)) {
			values[to] = inChunk[from[i]]
		}
	}
	return values, nil
}

// places returns the offset of each element of an array, in C order.
func places(a strided.Array) []int64 {
	offsets := []int64{a.Offset}
	for _, axis := range a.Axes {
		var next []int64
		for _, offset := range offsets {
			for i := range axis.Len {
				next = append(next, offset+i*axis.Stride)
			}
		}
		offsets = next
	}
	return offsets
}
