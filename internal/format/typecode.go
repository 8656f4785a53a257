package format

import (
	"fmt"
	"strings"

	"outcore/chunk"
)

// ParseTypeCode reads one of NumPy's type strings, such as "<f4".
func ParseTypeCode(code string) (d chunk.DType, bigEndian bool, err error) {
	bare := strings.TrimLeft(code, "<>|=")
	if d, err = chunk.ParseDType(bare); err != nil && bare != "" {
		kinds := map[byte]string{'O': "Python objects", 'U': "strings", 'S': "strings", 'M': "datetimes", 'm': "timedeltas", 'V': "raw records"}
		if kind := kinds[bare[0]]; kind != "" {
			err = fmt.Errorf("unsupported dtype %q: it holds %s, %w", code, kind, ErrNotNumbers)
		}
	}
	return d, strings.HasPrefix(code, ">"), err
}

// TypeCode returns NumPy's type string for little-endian elements.
func TypeCode(d chunk.DType) string {
	if d.Size() == 1 {
		return fmt.Sprintf("|%c1", d.Kind())
	}
	return fmt.Sprintf("<%c%d", d.Kind(), d.Size())
}
