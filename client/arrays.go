package client

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Element is a type that both Go and outcore have.
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64 | complex64 | complex128
}

// Array is a tensor in memory.
type Array[T Element] struct {
	Shape []int64
	// Data has the elements in C order.
	Data []T
}

// Put stores an array under a name.
func Put[T Element](ctx context.Context, c *Client, name string, a Array[T]) (*Tensor, error) {
	count, lengths := int64(1), ""
	for _, n := range a.Shape {
		count, lengths = count*n, fmt.Sprint(lengths, n, ",")
	}
	if count != int64(len(a.Data)) {
		return nil, fmt.Errorf("storing @%s: the shape %v has %d elements, and the data has %d", name, a.Shape, count, len(a.Data))
	}
	header := fmt.Sprintf("{'descr': '<%s', 'fortran_order': False, 'shape': (%s)}\n", typeCode[T](), lengths)
	npy := append(binary.LittleEndian.AppendUint16([]byte(npyMagic), uint16(len(header))), header...)
	npy, err := binary.Append(npy, binary.LittleEndian, a.Data)
	if err != nil {
		return nil, err
	}
	return c.Upload(ctx, name, bytes.NewReader(npy))
}

// Get reads a stored tensor into memory, or a slice of it such as "::2, 5:9" unless that is empty. T has to be its type.
func Get[T Element](ctx context.Context, c *Client, name, slice string) (Array[T], error) {
	npy, err := c.Download(ctx, name, slice)
	if err != nil {
		return Array[T]{}, err
	}
	defer npy.Close()
	return readArray[T](npy)
}

// Compute runs a program, and returns its last value, whose type T has to be. Nothing is stored, and the work ends if the
// context does.
func Compute[T Element](ctx context.Context, c *Client, program Program) (Array[T], error) {
	response, err := c.ask(ctx, http.MethodPost, "/compute", nil, program)
	if err != nil {
		return Array[T]{}, err
	}
	defer response.Body.Close()
	return readArray[T](response.Body)
}

// npyMagic starts a .npy of version 1.0.
const npyMagic = "\x93NUMPY\x01\x00"

// npyHeader matches the header that the server writes.
var npyHeader = regexp.MustCompile(`^\{'descr': '[<|]?(\w+)', 'fortran_order': False, 'shape': \(([\d, ]*)\)`)

// typeCode returns NumPy's code for a type, such as "f4". Its letter is the first of Go's name.
func typeCode[T Element]() string {
	t := reflect.TypeFor[T]()
	return fmt.Sprint(t.Name()[:1], t.Size())
}

func readArray[T Element](npy io.Reader) (a Array[T], err error) {
	start := make([]byte, len(npyMagic)+2)
	if _, err := io.ReadFull(npy, start); err != nil {
		return a, err
	}
	header := make([]byte, binary.LittleEndian.Uint16(start[len(npyMagic):]))
	if _, err := io.ReadFull(npy, header); err != nil {
		return a, err
	}
	fields := npyHeader.FindStringSubmatch(string(header))
	if fields == nil {
		return a, errors.New("the answer is not a .npy as outcore writes it")
	} else if fields[1] != typeCode[T]() {
		return a, fmt.Errorf("the elements are NumPy's %q, and not %v; ask for that type, or use astype", fields[1], reflect.TypeFor[T]())
	}
	count := 1
	for _, text := range strings.Fields(strings.ReplaceAll(fields[2], ",", " ")) {
		n, err := strconv.Atoi(text)
		if err != nil {
			return a, err
		}
		a.Shape, count = append(a.Shape, int64(n)), count*n
	}
	a.Data = make([]T, count)
	for part := range slices.Chunk(a.Data, 1<<16) { // binary.Read buffers all that it reads
		if err := binary.Read(npy, binary.LittleEndian, part); err != nil {
			return Array[T]{}, err
		}
	}
	return a, nil
}
