// Package raw reads and writes files of bare elements, whose dtype and shape are given as the key.
package raw

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"outcore/internal/format"
)

func init() {
	format.Register(format.Codec{Open: format.FromFile(openSource), Frame: frame}, ".raw", ".bin")
}

// frame puts nothing around the elements. A key has to describe them rightly.
func frame(d format.Draft) (header, footer []byte, err error) {
	if d.Key == "" {
		return nil, nil, nil
	}
	if a, err := parseKey(d.Key); err != nil || a.BigEndian || a.Stored.DType != d.DType || !slices.Equal(a.Stored.Shape, d.Shape) {
		return nil, nil, fmt.Errorf("the result is %v %v; leave out what follows the colon", d.DType, d.Shape)
	}
	return nil, nil, nil
}

var keyPattern = regexp.MustCompile(`^([<>|=]?\w+)\[([\d, ]*)\]$`)

func parseKey(key string) (a format.Array, err error) {
	parts := keyPattern.FindStringSubmatch(key)
	if parts == nil {
		return a, fmt.Errorf("a raw file needs its dtype and shape, as in PATH:uint16[100,200], not %q", key)
	}
	for _, field := range strings.Fields(strings.ReplaceAll(parts[2], ",", " ")) {
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return a, fmt.Errorf("the length %.40s overflows int64", field)
		}
		a.Stored.Shape = append(a.Stored.Shape, n)
	}
	if a.Stored.DType, a.BigEndian, err = format.ParseTypeCode(parts[1]); err != nil {
		return a, err
	}
	return a, a.Stored.Shape.Check(a.Stored.DType)
}

// openSource insists on the exact size, as a wrong shape would otherwise be misread in silence.
func openSource(f *format.File, key string) (format.Source, error) {
	a, err := parseKey(key)
	if err == nil && a.Bytes() != f.Size {
		err = fmt.Errorf("%v %v is %d bytes, and the file has %d bytes", a.Stored.DType, a.Stored.Shape, a.Bytes(), f.Size)
	}
	return format.Dense{File: f, Array: a}, err
}
