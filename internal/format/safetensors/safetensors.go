// Package safetensors reads and writes safetensors files: a header in JSON, and the bytes of each tensor.
package safetensors

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/format"
)

func init() {
	codec := format.InFile(index)
	codec.Frame, codec.Merge, codec.Sharded = frame, merge, true
	format.Register(codec, ending)
}

const ending = ".safetensors"

var dtypes = map[string]chunk.DType{
	"BOOL": chunk.Bool, "I8": chunk.Int8, "I16": chunk.Int16, "I32": chunk.Int32, "I64": chunk.Int64,
	"U8": chunk.Uint8, "U16": chunk.Uint16, "U32": chunk.Uint32, "U64": chunk.Uint64,
	"F16": chunk.Float16, "BF16": chunk.BFloat16, "F32": chunk.Float32, "F64": chunk.Float64, "C64": chunk.Complex64,
}

const metadataKey = "__metadata__"

type headerEntry struct {
	DType   string      `json:"dtype"`
	Shape   chunk.Shape `json:"shape"`
	Offsets [2]int64    `json:"data_offsets"`
}

// readHeader returns a file's entries, and where its tensors start.
func readHeader(f *format.File) (entries map[string]json.RawMessage, start int64, err error) {
	prefix, err := f.Metadata(0, 9)
	if err != nil || prefix[8] != '{' {
		return nil, 0, errors.Join(errors.New("it is not a safetensors file: it does not start as one does"), err)
	}
	header, err := f.Metadata(8, int64(binary.LittleEndian.Uint64(prefix)))
	if err != nil {
		return nil, 0, err
	} else if err := json.Unmarshal(header, &entries); err != nil {
		return nil, 0, fmt.Errorf("its header is not valid: %w", err)
	}
	return entries, 8 + int64(len(header)), nil
}

func index(f *format.File) (*format.Container, error) {
	entries, start, err := readHeader(f)
	if err != nil {
		return nil, err
	}
	var metadata format.Attributes
	_ = json.Unmarshal(entries[metadataKey], &metadata) // what is no object says nothing
	delete(entries, metadataKey)
	keys := slices.Sorted(maps.Keys(entries))
	open := func(i int) (format.Source, error) {
		var t headerEntry
		if err := json.Unmarshal(entries[keys[i]], &t); err != nil || t.Offsets[0] < 0 || t.Offsets[0] > f.Size || t.Shape == nil {
			return nil, errors.Join(fmt.Errorf("its header is not valid for %q, or it is truncated", keys[i]), err)
		}
		a := format.Array{Stored: exec.Layout{DType: dtypes[t.DType], Shape: t.Shape}, Offset: start + t.Offsets[0]}
		values := float8Values()[t.DType]
		if values != nil {
			a.Stored.DType = chunk.Uint8
		}
		if a.Stored.DType == 0 {
			return nil, fmt.Errorf("unsupported dtype %.20q", t.DType)
		} else if err := a.Check(f.Size); err != nil {
			return nil, err
		} else if a.Bytes() != t.Offsets[1]-t.Offsets[0] {
			return nil, fmt.Errorf("its header gives %d bytes to %v %v", t.Offsets[1]-t.Offsets[0], a.Stored.DType, t.Shape)
		} else if values != nil {
			return float8{format.Dense{File: f, Array: a}, values}, t.Shape.Check(chunk.Float32)
		}
		return format.Dense{File: f, Array: a}, nil
	}
	return &format.Container{Keys: keys, Attributes: map[string]format.Attributes{"": metadata}, Open: open}, nil
}

func frame(d format.Draft) (header, footer []byte, err error) {
	t := headerEntry{Shape: d.Shape, Offsets: [2]int64{0, d.Shape.Size() * d.DType.Size()}}
	for name, dtype := range dtypes {
		if dtype == d.DType {
			t.DType = name
		}
	}
	if t.DType == "" {
		return nil, nil, fmt.Errorf("safetensors has no %v", d.DType)
	} else if d.Key == metadataKey {
		return nil, nil, fmt.Errorf("safetensors reserves the key %s", d.Key)
	}
	text, err := json.Marshal(map[string]headerEntry{cmp.Or(d.Key, "tensor"): t})
	return padHeader(text), nil, err
}

// padHeader pads a header so that the tensors are aligned, and puts its length before it.
func padHeader(text []byte) []byte {
	text = append(text, bytes.Repeat([]byte(" "), -len(text)&7)...)
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)
}
