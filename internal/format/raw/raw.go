// Package raw reads and writes files of bare elements, whose dtype and shape are given as the key.
package raw

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"outcore/chunk"
	"outcore/internal/format"
)

func init() {
	format.Register(format.Codec{Open: format.FromFile(openSource), Frame: frame}, ".raw", ".bin", ".dat")
}

// frame puts nothing around the elements. A key has to describe them rightly.
func frame(d format.Draft) (header, footer []byte, err error) {
	if d.Key == "" {
		return nil, nil, nil
	}
	a, err := describe(d.Key, d.Shape.Size()*d.DType.Size())
	if err != nil || a.BigEndian || a.Offset != 0 || a.Stored.DType != d.DType {
		return nil, nil, fmt.Errorf("the result is %v %v; leave out what follows the colon", d.DType, d.Shape)
	} else if strings.Contains(d.Key, "[") && !slices.Equal(a.Stored.Shape, d.Shape) {
		return nil, nil, fmt.Errorf("the result has the shape %v; leave out what follows the colon", d.Shape)
	}
	return nil, nil, nil
}

func openSource(f *format.File, key string) (format.Source, error) {
	a, err := describe(key, f.Size)
	return format.Dense{File: f, Array: a}, err
}

// fitsBlock is the unit to which a FITS file pads its header and its data.
const fitsBlock = 2880

// describe returns the array that a key makes of a file. It insists on the exact size, as a wrong shape would otherwise
// be misread in silence.
func describe(key string, size int64) (format.Array, error) {
	a, err := parseKey(key)
	if err != nil {
		return a, err
	}
	shape, has := a.Stored.Shape, fmt.Sprintf("the file has %d bytes", size)
	if a.Offset > size {
		return a, fmt.Errorf("a header of %d bytes is to be skipped, and %s", a.Offset, has)
	} else if a.Offset > 0 {
		has = fmt.Sprintf("the file has %d bytes after its header", size-a.Offset)
	}
	open := slices.Index(shape, -1)
	if open >= 0 {
		shape[open] = 1
	}
	if slices.Contains(shape, -1) {
		return a, errors.New("only one length can be -1")
	} else if err := shape.Check(a.Stored.DType); err != nil {
		return a, err
	}
	if open >= 0 {
		step := a.Bytes()
		if step == 0 || (size-a.Offset)%step != 0 {
			return a, fmt.Errorf("%s, which is no multiple of the %d bytes of %v %v", has, step, a.Stored.DType, shape)
		}
		shape[open] = (size - a.Offset) / step
	}
	spare := size - a.Offset - a.Bytes()
	padded := a.Offset > 0 && a.Offset%fitsBlock == 0 && size%fitsBlock == 0 && spare > 0 && spare < fitsBlock
	if spare != 0 && !padded {
		return a, fmt.Errorf("%v %v is %d bytes, and %s", a.Stored.DType, shape, a.Bytes(), has)
	}
	return a, nil
}

var keyPattern = regexp.MustCompile(`^([<>|=]?\w+)(\[(?:[\d, ]|-1\b)*\])?(?:\+(\d+))?$`)

// parseKey reads a key. A length that is to come from the file's size is -1.
func parseKey(key string) (a format.Array, err error) {
	parts := keyPattern.FindStringSubmatch(key)
	if parts == nil {
		return a, fmt.Errorf("a raw file needs its dtype and perhaps its shape, as in PATH:uint16 or PATH:uint16[-1,200], not %q", key)
	} else if parts[2] == "" {
		a.Stored.Shape = chunk.Shape{-1}
	}
	for _, field := range strings.FieldsFunc(parts[2], func(r rune) bool { return strings.ContainsRune("[], ", r) }) {
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return a, fmt.Errorf("the length %.40s overflows int64, or is no number", field)
		}
		a.Stored.Shape = append(a.Stored.Shape, n)
	}
	if a.Offset, err = strconv.ParseInt("0"+parts[3], 10, 64); err != nil {
		return a, fmt.Errorf("the header's size %.40s overflows int64", parts[3])
	}
	a.Stored.DType, a.BigEndian, err = format.ParseTypeCode(parts[1])
	return a, err
}
