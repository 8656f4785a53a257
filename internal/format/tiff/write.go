package tiff

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/format/npy"
)

// A file is written as tifffile writes one: the first directory with a note of the shape, all the elements in one piece,
// and then the directories of the other pages.

const (
	bigHeader = "II+\x00\x08\x00\x00\x00\x10\x00\x00\x00\x00\x00\x00\x00"
	// mostDirectories is the size of a stack above which only the first page gets one, as ImageJ and tifffile do it.
	mostDirectories = 50_000
)

// stack is how a tensor is cut into pages.
type stack struct {
	note                          shapeNote
	dtype                         chunk.DType
	pages, length, width, samples int64
}

func newStack(d chunk.DType, shape chunk.Shape, dimensions []string) (s stack, err error) {
	s = stack{note: shapeNote{Shape: append(chunk.Shape{}, shape...)}, dtype: d, samples: 1}
	if !slices.ContainsFunc(dimensions, func(name string) bool { return len(name) > 1 }) {
		for _, name := range dimensions {
			s.note.Axes += cmp.Or(name, unknownAxis)
		}
	}
	rank := len(shape)
	colours := rank >= 3 && (shape[rank-1] == 3 || shape[rank-1] == 4) && (d == chunk.Uint8 || d == chunk.Uint16)
	if colours || rank >= 3 && strings.HasSuffix(s.note.Axes, "S") && shape[rank-1] <= 4 && d != chunk.Bool {
		s.samples, shape = shape[rank-1], shape[:rank-1]
	}
	shape = slices.Concat(chunk.Shape{1, 1}, shape)
	s.pages, s.length, s.width = shape[:len(shape)-2].Size(), shape[len(shape)-2], shape[len(shape)-1]
	s.note.Truncated = s.pages > mostDirectories
	switch {
	case d == chunk.BFloat16:
		err = errors.New(`TIFF has no bfloat16; use astype("float32")`)
	case s.note.Shape.Size() == 0 || max(s.length, s.width) > math.MaxUint32:
		err = fmt.Errorf("a TIFF image needs from 1 to 2**32 - 1 rows and columns, which the shape %v lacks", s.note.Shape)
	case s.note.Truncated && d == chunk.Bool:
		err = fmt.Errorf(`a stack of booleans may have up to %d pages; use astype("uint8")`, mostDirectories)
	}
	return s, err
}

func (s stack) bits() int64 {
	if s.dtype == chunk.Bool {
		return 1
	}
	return 8 * s.dtype.Size()
}

func (s stack) pageBytes() int64 {
	if s.dtype == chunk.Bool {
		return s.length * strided.CeilDiv(s.width, 8)
	}
	return s.length * s.width * s.samples * s.dtype.Size()
}

// appendDirectory appends that of a page whose elements are at an offset. Only the first has a description.
func (s stack) appendDirectory(out []byte, elements, next int64, description values) []byte {
	countAt := len(out)
	out = append(out, make([]byte, 8)...)
	add := func(tag, kind uint16, count, value int64) {
		out, _ = binary.Append(out, binary.LittleEndian, []uint16{tag, kind}) // both have a fixed size
		out, _ = binary.Append(out, binary.LittleEndian, []int64{count, value})
		out[countAt]++
	}
	shorts := func(tag uint16, count, value int64) {
		var packed int64
		for range count {
			packed = packed<<16 | value
		}
		add(tag, typeShort, count, packed)
	}
	photometric, extra := int64(photometricGrey), s.samples-1
	if s.samples >= 3 {
		photometric, extra = photometricRGB, s.samples-3
	}
	const one, unassociatedAlpha = 1<<32 | 1, 2
	add(tagWidth, typeLong, 1, s.width)
	add(tagLength, typeLong, 1, s.length)
	shorts(tagBits, s.samples, s.bits())
	shorts(tagCompression, 1, compressionNone)
	shorts(tagPhotometric, 1, photometric)
	if description.count > 0 {
		add(tagDescription, typeText, int64(description.count), description.at)
	}
	add(tagStripOffsets, typeLong8, 1, elements)
	shorts(tagSamples, 1, s.samples)
	add(tagRowsPerStrip, typeLong, 1, s.length)
	add(tagStripBytes, typeLong8, 1, s.pageBytes())
	add(tagXResolution, typeRational, 1, one)
	add(tagYResolution, typeRational, 1, one)
	shorts(tagPlanar, 1, 1)
	shorts(tagResolutionUnit, 1, 1)
	if extra > 0 {
		shorts(tagExtraSamples, extra, unassociatedAlpha)
	}
	formats := map[chunk.Kind]int64{chunk.Signed: sampleSigned, chunk.Float: sampleFloat, chunk.Complex: sampleComplex}
	shorts(tagSampleFormat, s.samples, cmp.Or(formats[s.dtype.Kind()], sampleUnsigned))
	return binary.LittleEndian.AppendUint64(out, uint64(next))
}

// frame returns what stands before and after the pages' elements.
func (s stack) frame() (header, footer []byte) {
	const alignment = 64
	note, _ := json.Marshal(s.note) // it is plain data
	description := values{count: uint32(len(note) + 1)}
	description.at = int64(len(s.appendDirectory([]byte(bigHeader), 0, 0, description)))
	start := strided.CeilDiv(description.at+int64(description.count), alignment) * alignment
	end, each := start+s.pages*s.pageBytes(), int64(len(s.appendDirectory(nil, 0, 0, values{})))
	directoryOf := func(page int64) int64 {
		if page == s.pages || s.note.Truncated {
			return 0
		}
		return end + end%2 + (page-1)*each
	}
	header = append(s.appendDirectory([]byte(bigHeader), start, directoryOf(1), description), note...)
	header = append(header, make([]byte, start-int64(len(header)))...)
	if directoryOf(1) != 0 {
		footer = make([]byte, end%2, 1+s.pages*each)
	}
	for page := int64(1); directoryOf(page) != 0; page++ {
		footer = s.appendDirectory(footer, start+page*s.pageBytes(), directoryOf(page+1), values{})
	}
	return header, footer
}

// frame drafts booleans as a .npy file, since TIFF has eight of them in a byte.
func frame(d format.Draft) (header, footer []byte, err error) {
	s, err := newStack(d.DType, d.Shape, d.Description.Dimensions)
	switch {
	case d.Key != "":
		return nil, nil, errors.New("a TIFF file is written whole, so it takes no :KEY")
	case err != nil:
		return nil, nil, err
	case d.DType == chunk.Bool:
		return npy.Header(d.DType, d.Shape), nil, nil
	}
	header, footer = s.frame()
	return header, footer, nil
}

// convertMask packs a draft of booleans.
func convertMask(draft format.Keyed) (func(io.Writer) error, error) {
	if start, err := draft.File.Metadata(0, 2); err != nil || string(start) == bigHeader[:2] {
		return nil, err
	}
	elements := format.Buffered(io.NewSectionReader(draft.File, 0, draft.File.Size))
	a, err := npy.ReadHeader(elements, draft.File.Size)
	if err != nil {
		return nil, err
	}
	s, err := newStack(chunk.Bool, a.Stored.Shape, nil)
	return func(out io.Writer) error {
		header, footer := s.frame()
		_, err := out.Write(header)
		flags := make([]byte, min(s.width, 64<<10))
		for left := s.pages * s.length * s.width; left > 0 && err == nil; {
			piece := flags[:min(int64(len(flags)), (left-1)%s.width+1)]
			if err = format.ReadExactly(elements, piece); err == nil {
				_, err = out.Write(packBits(piece))
			}
			left -= int64(len(piece))
		}
		if err == nil {
			_, err = out.Write(footer)
		}
		return err
	}, err
}

// packBits packs booleans in place, the first in the highest bit.
func packBits(flags []byte) []byte {
	packed := flags[:0]
	for eight := range slices.Chunk(flags, 8) {
		var b byte
		for i, flag := range eight {
			b |= min(flag, 1) << (7 - i)
		}
		packed = append(packed, b)
	}
	return packed
}
