package safetensors

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"outcore/internal/format"
)

// placedTensor is an entry of a header, of any dtype, and the file that has its bytes.
type placedTensor struct {
	headerEntry
	key   string
	file  *format.File
	start int64 // of the file's first tensor
}

func (t placedTensor) bytes() int64 { return t.Offsets[1] - t.Offsets[0] }

// width returns the bytes of an element, or 0 if there are none or they are smaller than a byte.
func (t placedTensor) width() int64 { return t.bytes() / max(t.Shape.Size(), 1) }

// listTensors returns a file's tensors in the order of their bytes, and its metadata.
func listTensors(f *format.File) (tensors []placedTensor, metadata json.RawMessage, err error) {
	entries, start, err := readHeader(f)
	metadata = entries[metadataKey]
	delete(entries, metadataKey)
	tensors = make([]placedTensor, 0, len(entries)+1)
	for key, entry := range entries {
		t := placedTensor{key: key, file: f, start: start}
		invalid := json.Unmarshal(entry, &t.headerEntry) != nil || t.Shape == nil
		if invalid || t.Offsets[0] < 0 || t.Offsets[1] < t.Offsets[0] || t.Offsets[1] > f.Size-start {
			return nil, nil, fmt.Errorf("its header is not valid for %.200q, or it is truncated", key)
		}
		tensors = append(tensors, t)
		delete(entries, key)
	}
	slices.SortFunc(tensors, func(a, b placedTensor) int {
		return cmp.Or(cmp.Compare(a.Offsets[0], b.Offsets[0]), cmp.Compare(a.key, b.key))
	})
	return tensors, metadata, err
}

// merge puts wider elements first, as the format's own library does. There may be no gaps between tensors,
// and this keeps each one aligned.
func merge(old *format.File, drafts []format.Keyed) (_ func(io.Writer) error, err error) {
	var tensors []placedTensor
	var metadata json.RawMessage
	if old != nil {
		if tensors, metadata, err = listTensors(old); err != nil {
			return nil, err
		}
	}
	places := map[string]int{}
	for i, t := range tensors {
		places[t.key] = i
	}
	for _, d := range drafts {
		added, _, err := listTensors(d.File)
		if err != nil {
			return nil, err
		} else if i, replaces := places[d.Key]; replaces {
			tensors[i] = added[0]
		} else {
			tensors = append(tensors, added[0])
		}
		if d.Attributes != nil {
			metadata = withAttributes(metadata, d.Attributes)
		}
	}
	slices.SortStableFunc(tensors, func(a, b placedTensor) int { return cmp.Compare(b.width(), a.width()) })
	header, err := mergedHeader(tensors, metadata)
	return func(out io.Writer) error {
		_, err := out.Write(header)
		for i := 0; i < len(tensors) && err == nil; i++ {
			err = tensors[i].file.CopyTo(out, tensors[i].start+tensors[i].Offsets[0], tensors[i].bytes())
		}
		return err
	}, err
}

// withAttributes adds to a file's metadata, which holds only strings. Any other value is given as its JSON.
func withAttributes(metadata json.RawMessage, attributes format.Attributes) json.RawMessage {
	var merged map[string]any
	if _ = json.Unmarshal(metadata, &merged); merged == nil { // what is no object says nothing
		merged = map[string]any{}
	}
	for name, value := range format.Plain(attributes) {
		if merged[name] = value; value[0] != '"' {
			merged[name] = string(value)
		}
	}
	metadata, _ = json.Marshal(merged) // all of it came from JSON
	return metadata
}

func mergedHeader(tensors []placedTensor, metadata json.RawMessage) ([]byte, error) {
	text, separator, offset := []byte("{"), "", int64(0)
	if metadata != nil {
		text, separator = fmt.Appendf(text, "%q:%s", metadataKey, metadata), ","
	}
	for _, t := range tensors {
		key, _ := json.Marshal(t.key) // neither of these can fail
		entry, _ := json.Marshal(headerEntry{t.DType, t.Shape, [2]int64{offset, offset + t.bytes()}})
		text, separator, offset = fmt.Appendf(text, "%s%s:%s", separator, key, entry), ",", offset+t.bytes()
	}
	if len(text) >= format.MaxMetadata {
		return nil, fmt.Errorf("its header would be above the limit of %d bytes", format.MaxMetadata)
	}
	return padHeader(append(text, '}')), nil
}
