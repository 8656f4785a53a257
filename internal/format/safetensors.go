package format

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
)

func init() {
	codecs[".safetensors"] = codec{open: fromFile(openSafetensors), frame: frameSafetensors, merge: mergeSafetensors}
}

var safetensorsTypes = map[string]chunk.DType{
	"BOOL": chunk.Bool, "I8": chunk.Int8, "I16": chunk.Int16, "I32": chunk.Int32, "I64": chunk.Int64,
	"U8": chunk.Uint8, "U16": chunk.Uint16, "U32": chunk.Uint32, "U64": chunk.Uint64,
	"F16": chunk.Float16, "BF16": chunk.BFloat16, "F32": chunk.Float32, "F64": chunk.Float64, "C64": chunk.Complex64,
}

const safetensorsReserved = "__metadata__"

type safetensor struct {
	DType   string      `json:"dtype"`
	Shape   chunk.Shape `json:"shape"`
	Offsets [2]int64    `json:"data_offsets"`
}

// readSafetensorsHeader returns a file's entries, and where its tensors start.
func readSafetensorsHeader(f *file) (entries map[string]json.RawMessage, start int64, err error) {
	prefix, err := f.metadata(0, 9)
	if err != nil || prefix[8] != '{' {
		return nil, 0, errors.Join(errors.New("it is not a safetensors file: it does not start as one does"), err)
	}
	header, err := f.metadata(8, int64(binary.LittleEndian.Uint64(prefix)))
	if err != nil {
		return nil, 0, err
	} else if err := json.Unmarshal(header, &entries); err != nil {
		return nil, 0, fmt.Errorf("its header is not valid: %w", err)
	}
	return entries, 8 + int64(len(header)), nil
}

func openSafetensors(f *file, key string) (Source, error) {
	entries, start, err := readSafetensorsHeader(f)
	if err != nil {
		return nil, err
	}
	delete(entries, safetensorsReserved)
	keys := slices.Sorted(maps.Keys(entries))
	return choose(key, keys, func(i int) (Source, error) {
		var t safetensor
		if err := json.Unmarshal(entries[keys[i]], &t); err != nil || t.Offsets[0] < 0 || t.Offsets[0] > f.size || t.Shape == nil {
			return nil, errors.Join(fmt.Errorf("its header is not valid for %q, or it is truncated", keys[i]), err)
		}
		a := array{layout: exec.Layout{DType: safetensorsTypes[t.DType], Shape: t.Shape}, offset: start + t.Offsets[0]}
		if a.layout.DType == 0 {
			return nil, fmt.Errorf("unsupported dtype %.20q", t.DType)
		} else if err := a.check(f.size); err != nil {
			return nil, err
		} else if a.bytes() != t.Offsets[1]-t.Offsets[0] {
			return nil, fmt.Errorf("its header gives %d bytes to %v %v", t.Offsets[1]-t.Offsets[0], a.layout.DType, t.Shape)
		}
		return dense{f, a}, nil
	})
}

func frameSafetensors(d Draft) (header, footer []byte, err error) {
	t := safetensor{Shape: d.Shape, Offsets: [2]int64{0, d.Shape.Size() * d.DType.Size()}}
	for name, dtype := range safetensorsTypes {
		if dtype == d.DType {
			t.DType = name
		}
	}
	if t.DType == "" {
		return nil, nil, fmt.Errorf("safetensors has no %v", d.DType)
	} else if d.Key == safetensorsReserved {
		return nil, nil, fmt.Errorf("safetensors reserves the key %s", d.Key)
	}
	text, err := json.Marshal(map[string]safetensor{cmp.Or(d.Key, "tensor"): t})
	return safetensorsHeader(text), nil, err
}

// safetensorsHeader pads a header so that the tensors are aligned, and puts its length before it.
func safetensorsHeader(text []byte) []byte {
	text = append(text, bytes.Repeat([]byte(" "), -len(text)&7)...)
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...)
}
