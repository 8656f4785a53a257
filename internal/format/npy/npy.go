// Package npy reads and writes NumPy's .npy files, and its .npz archives of them.
package npy

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"regexp"
	"strings"

	"outcore/chunk"
	"outcore/internal/format"
	"outcore/internal/lang"
)

func init() { format.Register(format.Codec{Open: format.FromFile(openNPY), Frame: frame}, ending) }

func openNPY(f *format.File, key string) (format.Source, error) {
	if key != "" {
		return nil, errNoKeys
	}
	a, err := readHeader(io.NewSectionReader(f, 0, f.Size), f.Size)
	return format.Dense{File: f, Array: a}, err
}

const (
	ending    = ".npy"
	magic     = "\x93NUMPY"
	maxHeader = 64 << 10
)

var (
	errNoKeys = errors.New("this format holds one tensor, so it takes no :KEY")
	// python2Long is the suffix that Python 2 gave to a length.
	python2Long = regexp.MustCompile(`(\d)L\b`)
)

// ReadHeader reads the header of a .npy stream, and nothing after it. The size is 0 if it is not known.
func ReadHeader(r io.Reader, size int64) (format.Array, error) {
	return readHeader(r, cmp.Or(size, math.MaxInt64))
}

// readHeader reads the header of a .npy file of some size.
func readHeader(r io.Reader, size int64) (a format.Array, err error) {
	var start [12]byte
	if _, err := io.ReadFull(r, start[:10]); err != nil || string(start[:6]) != magic {
		return a, errors.New("it is not a .npy file: it does not start as one does")
	}
	if a.Offset = 10; start[6] == 2 || start[6] == 3 {
		a.Offset = 12
		_, err = io.ReadFull(r, start[10:])
	} else if start[6] != 1 {
		return a, fmt.Errorf(".npy version %d is not supported", start[6])
	}
	length := int64(binary.LittleEndian.Uint32(start[8:]))
	if length > maxHeader {
		return a, fmt.Errorf("its header of %d bytes is above the limit of %d", length, maxHeader)
	}
	header := make([]byte, length)
	if err == nil {
		_, err = io.ReadFull(r, header)
	}
	if err != nil {
		return a, fmt.Errorf("it is truncated in its header: %w", err)
	}
	a.Offset += length
	if err := parseHeader(&a, string(header)); err != nil {
		return a, err
	}
	return a, a.Check(size)
}

// parseHeader reads a header, which is a Python dict.
func parseHeader(a *format.Array, header string) (err error) {
	invalid := fmt.Errorf("its header is not valid: %.100q", strings.TrimSpace(header))
	statements, err := lang.Parse(python2Long.ReplaceAllString(header, "$1"))
	if err != nil || statements[0].Value.Kind != lang.Dict {
		return invalid
	}
	fields, items := map[any]*lang.Expr{}, statements[0].Value.Items
	for i := 0; i < len(items); i += 2 {
		fields[items[i].Value] = items[i+1]
	}
	descr, order, shape := fields["descr"], fields["fortran_order"], fields["shape"]
	if descr == nil || order == nil || shape == nil || shape.Kind != lang.Tuple || order.Value != true && order.Value != false {
		return invalid
	}
	for _, item := range shape.Items {
		n, ok := item.Value.(*big.Int)
		if !ok {
			return invalid
		} else if !n.IsInt64() {
			return errors.New("its shape overflows int64")
		}
		a.Stored.Shape = append(a.Stored.Shape, n.Int64())
	}
	if order.Value == true {
		a.Stored.Order = format.FortranOrder(len(shape.Items))
	}
	code, ok := descr.Value.(string)
	if !ok {
		return errors.New("unsupported dtype: it holds structured records; save one field")
	}
	a.Stored.DType, a.BigEndian, err = format.ParseTypeCode(code)
	return err
}

// frame writes the header that NumPy would, byte for byte.
func frame(d format.Draft) (header, footer []byte, err error) {
	if d.Key != "" {
		return nil, nil, errNoKeys
	} else if d.DType == chunk.BFloat16 {
		return nil, nil, errors.New(`.npy has no bfloat16; write .safetensors, or use astype("float32")`)
	}
	return Header(d.DType, d.Shape), nil, nil
}

// Header returns what stands before the elements of a .npy stream. A type that NumPy has no code for goes by its name,
// which NumPy knows once ml_dtypes is imported.
func Header(d chunk.DType, shape chunk.Shape) []byte {
	code := format.TypeCode(d)
	if coded, _, _ := format.ParseTypeCode(code); coded != d {
		code = d.String()
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': %v, }", code, shape)
	if len(shape) > 0 { // room for the first length to grow in place
		text += strings.Repeat(" ", 21-len(fmt.Sprint(shape[0])))
	}
	text += strings.Repeat(" ", 64-(len(text)+11)%64) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...)
}
