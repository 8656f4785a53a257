package netcdf

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"outcore/chunk"
	"outcore/internal/format"
)

const classicMagic = "CDF"

// The tags of a header's lists, and the type of text.
const (
	dimensionsTag = 10
	variablesTag  = 11
	attributesTag = 12
	characterType = 2
)

// classicTypes are by their numbers. Those from 7 on are only in CDF-5.
var classicTypes = map[int64]chunk.DType{
	1: chunk.Int8, characterType: chunk.Uint8, 3: chunk.Int16, 4: chunk.Int32, 5: chunk.Float32, 6: chunk.Float64,
	7: chunk.Uint8, 8: chunk.Uint16, 9: chunk.Uint32, 10: chunk.Int64, 11: chunk.Uint64,
}

const (
	// streaming stands for the number of records in a file whose writer could not go back to set it.
	streaming = -1
	// maxItems bounds the dimensions, variables, axes and attributes of a header, all together.
	maxItems = 200_000
)

// header is the start of a classic file.
type header struct {
	records    int64
	attributes []format.TypedAttribute
	variables  []variable
}

// dimension has the length 0 if it is that of the records.
type dimension struct {
	name   string
	length int64
}

type variable struct {
	name       string
	dimensions []string
	// shape starts with 0 for a record variable.
	shape        chunk.Shape
	dtype        chunk.DType
	isCharacters bool
	attributes   []format.TypedAttribute
	offset       int64
}

func (v variable) hasRecords() bool { return len(v.shape) > 0 && v.shape[0] == 0 }

// headerReader reads big-endian fields in turn. After an error it gives zeros, which end every list.
type headerReader struct {
	from                    *bufio.Reader
	left                    int64 // bytes of the file
	read, items             int64
	countBytes, offsetBytes int64
	err                     error
}

func readHeader(f *format.File) (h header, err error) {
	r := &headerReader{from: bufio.NewReaderSize(io.NewSectionReader(f, 0, f.Size), 64<<10), left: f.Size, countBytes: 4, offsetBytes: 8}
	switch version := r.unsigned(4) & 0xff; version {
	case 1:
		r.offsetBytes = 4
	case 2:
	case 5:
		r.countBytes = 8
	default:
		r.fail(fmt.Errorf("version %d of the classic format is not supported", version))
	}
	if records := r.unsigned(r.countBytes); records == math.MaxUint64>>(64-8*r.countBytes) {
		h.records = streaming
	} else {
		h.records = r.inRange(records)
	}
	var dimensions []dimension
	r.list(dimensionsTag, func() { dimensions = append(dimensions, dimension{r.name(), r.count()}) })
	h.attributes = r.attributes()
	r.list(variablesTag, func() { h.variables = append(h.variables, r.variable(dimensions)) })
	return h, r.err
}

func (r *headerReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *headerReader) damaged(what string, args ...any) {
	r.fail(fmt.Errorf("it is damaged: "+what, args...))
}

// values reads some values of a size, and the padding to a multiple of four bytes.
func (r *headerReader) values(count, size int64) []byte {
	if count > r.left/size {
		r.fail(errors.New("it is truncated or damaged: its header runs past its end"))
	} else if r.read+count*size > format.MaxMetadata {
		r.fail(fmt.Errorf("its header is above the limit of %d bytes", format.MaxMetadata))
	}
	if r.err != nil {
		return nil
	}
	data := make([]byte, min(padded(count*size), r.left))
	r.left, r.read = r.left-int64(len(data)), r.read+int64(len(data))
	r.fail(format.ReadExactly(r.from, data))
	return data[:count*size]
}

func padded(size int64) int64 { return (size + 3) &^ 3 }

func (r *headerReader) unsigned(size int64) (n uint64) {
	for _, b := range r.values(1, size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (r *headerReader) inRange(n uint64) int64 {
	if n > math.MaxInt64 {
		r.damaged("its header has a size of %d", n)
		return 0
	}
	return int64(n)
}

func (r *headerReader) number(size int64) int64 { return r.inRange(r.unsigned(size)) }
func (r *headerReader) count() int64            { return r.number(r.countBytes) }

func (r *headerReader) name() string {
	name, _, _ := strings.Cut(string(r.values(r.count(), 1)), "\x00")
	return name
}

// each reads a count, and then that many items.
func (r *headerReader) each(item func()) {
	for n := r.count(); n > 0 && r.err == nil; n-- {
		if r.items++; r.items > maxItems {
			r.fail(fmt.Errorf("its header has more than %d dimensions, variables and attributes", maxItems))
		}
		item()
	}
}

// list reads a list, whose tag may be 0 if it is empty.
func (r *headerReader) list(tag int64, item func()) {
	found := r.number(4)
	r.each(func() {
		if found != tag {
			r.damaged("its header has a list with the tag %d in place of %d", found, tag)
		}
		item()
	})
}

func (r *headerReader) dtype() (d chunk.DType, isCharacters bool) {
	number := r.number(4)
	d, known := classicTypes[number]
	if !known {
		r.damaged("its header has the unknown type %d", number)
		return chunk.Uint8, false
	}
	return d, number == characterType
}

func (r *headerReader) attributes() (attributes []format.TypedAttribute) {
	room := format.MaxAttributeBytes
	r.list(attributesTag, func() {
		name := r.name()
		d, isCharacters := r.dtype()
		count := r.count()
		values := r.values(count, d.Size())
		if len(values) > room {
			return
		}
		if room -= len(values); isCharacters {
			attributes = append(attributes, format.TypedAttribute{Name: name, Strings: []string{strings.ReplaceAll(string(values), "\x00", "")}})
		} else {
			format.SwapBytes(values, d)
			attributes = append(attributes, format.TypedAttribute{Name: name, Shape: chunk.Shape{count}, DType: d, Elements: values})
		}
	})
	return attributes
}

func (r *headerReader) variable(dimensions []dimension) variable {
	v := variable{name: r.name(), shape: chunk.Shape{}}
	r.each(func() {
		id := r.count()
		if id >= int64(len(dimensions)) || dimensions[id].length == 0 && len(v.shape) > 0 {
			r.damaged("axis %d of %.200q cannot be dimension %d", len(v.shape), v.name, id)
			return
		}
		v.dimensions, v.shape = append(v.dimensions, dimensions[id].name), append(v.shape, dimensions[id].length)
	})
	v.attributes = r.attributes()
	v.dtype, v.isCharacters = r.dtype()
	r.unsigned(r.countBytes) // its size, which is wrong for a large one
	v.offset = r.number(r.offsetBytes)
	return v
}
