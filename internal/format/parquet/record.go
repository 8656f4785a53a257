package parquet

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
)

// Thrift's compact protocol is written here. A struct is taken apart only one level deep, so whatever is not changed is
// written back as it was, including fields that are not known.

// value is an encoded value, and its type.
type value struct {
	kind byte
	data []byte
}

// record is the fields of a struct, by their numbers.
type record map[int64]value

func integer(kind byte, n int64) value { return value{kind, binary.AppendVarint(nil, n)} }

func i32(n int64) value { return integer(thriftI32, n) }

func i64(n int64) value { return integer(thriftI64, n) }

func text(s string) value {
	return value{thriftBinary, append(binary.AppendUvarint(nil, uint64(len(s))), s...)}
}

func boolean(b bool) value {
	if b {
		return value{kind: thriftTrue}
	}
	return value{kind: thriftFalse}
}

func listOf(kind byte, items ...value) value {
	data := []byte{byte(min(len(items), 0xf))<<4 | kind}
	if len(items) >= 0xf {
		data = binary.AppendUvarint(data, uint64(len(items)))
	}
	for _, item := range items {
		data = append(data, item.data...)
	}
	return value{thriftList, data}
}

func (r record) encode() value {
	var data []byte
	var previous int64
	for _, id := range slices.Sorted(maps.Keys(r)) {
		if step := id - previous; step > 0 && step <= 0xf {
			data = append(data, byte(step)<<4|r[id].kind)
		} else {
			data = binary.AppendVarint(append(data, r[id].kind), id)
		}
		data, previous = append(data, r[id].data...), id
	}
	return value{thriftStruct, append(data, thriftStop)}
}

// splitter takes values apart, and keeps the first error. An absent value has no parts, and is 0 or "".
type splitter struct{ err error }

// with calls read with a walk that stands before a value, unless that is absent.
func (s *splitter) with(v value, read func(t *thrift)) {
	if v.kind == thriftStop || s.err != nil {
		return
	}
	size := int64(len(v.data))
	t := &thrift{window: window{from: bytes.NewReader(nil), next: size, end: size, unread: v.data}, kind: v.kind}
	read(t)
	s.err = t.err
}

// next takes the value that a walk through v stands before.
func (v value) next(t *thrift) value {
	kind, start := t.kind, t.offset()
	if t.skip(); t.err != nil {
		return value{}
	}
	return value{kind, v.data[start:t.offset()]}
}

func (s *splitter) record(v value) record {
	r := record{}
	s.with(v, func(t *thrift) {
		for id := range t.fields() {
			r[id] = v.next(t)
		}
	})
	return r
}

func (s *splitter) list(v value) (items []value) {
	s.with(v, func(t *thrift) {
		for range t.elements(t.list()) {
			if items = append(items, v.next(t)); len(items) > MaxRowGroups {
				t.fail(malformed("its metadata has a list of over %d items", MaxRowGroups))
			}
		}
	})
	return items
}

func (s *splitter) int(v value) (n int64) {
	s.with(v, func(t *thrift) { n = t.int() })
	return n
}

func (s *splitter) string(v value) (text string) {
	s.with(v, func(t *thrift) { text = t.string(int64(len(v.data))) })
	return text
}
