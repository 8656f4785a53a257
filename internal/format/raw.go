package format

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func init() {
	raw := codec{open: fromFile(openRaw), frame: func(d Draft) (_, _ []byte, err error) {
		if a, err := parseRaw(d.Key); d.Key != "" && (err != nil || a.bigEndian || a.layout.DType != d.DType || !slices.Equal(a.layout.Shape, d.Shape)) {
			return nil, nil, fmt.Errorf("the result is %v %v; leave out what follows the colon", d.DType, d.Shape)
		}
		return nil, nil, nil
	}}
	codecs[".raw"], codecs[".bin"] = raw, raw
}

var rawKey = regexp.MustCompile(`^([<>|=]?\w+)\[([\d, ]*)\]$`)

func parseRaw(key string) (a array, err error) {
	parts := rawKey.FindStringSubmatch(key)
	if parts == nil {
		return a, fmt.Errorf("a raw file needs its dtype and shape, as in PATH:uint16[100,200], not %q", key)
	}
	for _, field := range strings.Fields(strings.ReplaceAll(parts[2], ",", " ")) {
		n, err := strconv.ParseInt(field, 10, 64)
		if err != nil {
			return a, fmt.Errorf("the length %.40s overflows int64", field)
		}
		a.layout.Shape = append(a.layout.Shape, n)
	}
	if a.layout.DType, a.bigEndian, err = parseTypeCode(parts[1]); err != nil {
		return a, err
	}
	return a, a.layout.Shape.Check(a.layout.DType)
}

// openRaw insists on the exact size, as a wrong shape would otherwise be misread in silence.
func openRaw(f *file, key string) (Source, error) {
	a, err := parseRaw(key)
	if err == nil && a.bytes() != f.size {
		err = fmt.Errorf("%v %v is %d bytes, and the file has %d bytes", a.layout.DType, a.layout.Shape, a.bytes(), f.size)
	}
	return dense{f, a}, err
}
