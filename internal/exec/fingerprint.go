package exec

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math"
	"reflect"
	"slices"
)

// Fingerprint identifies a plan, so that two processes can tell whether they mean the same by a task.
//
// It is derived by reflection from every field of each Stage, of its Nodes and of their Ops, so a new field or a new
// Op is covered without further work. Left out are functions, channels, locks, atomics and the Builder. A field that may
// differ between two processes with the same plan, as one that depends on the processor does, needs the tag
// `fingerprint:"-"`.
type Fingerprint struct {
	Plan string
	// Stages has one for each stage. It covers the stages that it reads, and stays the same when a plan grows.
	Stages []string
}

// FingerprintOf returns a plan's fingerprint, in time proportional to the plan's size.
func FingerprintOf(p *Plan) Fingerprint {
	h := &hasher{seen: map[reference]digest{}, types: map[reflect.Type]*typeInfo{}}
	var f Fingerprint
	for _, s := range p.Stages {
		f.Stages = append(f.Stages, h.text(p.Budget, s))
	}
	f.Plan = h.text(p.Partial, f.Stages)
	return f
}

type digest [16]byte

// reference identifies what a pointer or a slice refers to.
type reference struct {
	of      *typeInfo
	address uintptr
	length  int
}

// typeInfo is what is worked out once for each type.
type typeInfo struct {
	ignored bool
	name    digest // of its name, and of those of its fields that count
	fields  []int
}

// hasher encodes values into a buffer, in which it replaces all that a reference leads to by its digest.
type hasher struct {
	buf   []byte
	seen  map[reference]digest
	types map[reflect.Type]*typeInfo
}

func (h *hasher) text(values ...any) string {
	sum := h.digest(func() {
		for _, value := range values {
			h.value(reflect.ValueOf(value))
		}
	})
	return hex.EncodeToString(sum[:])
}

func (h *hasher) digest(encode func()) digest {
	start := len(h.buf)
	encode()
	sum := sha256.Sum256(h.buf[start:])
	h.buf = h.buf[:start]
	return digest(sum[:])
}

// once encodes what a reference leads to as its digest, which is worked out the first time. Within a cycle it is zero.
func (h *hasher) once(r reference, encode func()) {
	sum, seen := h.seen[r]
	if !seen {
		h.seen[r] = digest{}
		sum = h.digest(encode)
		h.seen[r] = sum
	}
	h.buf = append(h.buf, sum[:]...)
}

func (h *hasher) info(t reflect.Type) *typeInfo {
	if info := h.types[t]; info != nil {
		return info
	}
	info, names := &typeInfo{ignored: isIgnored(t)}, t.String()
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		if field := t.Field(i); field.Tag.Get("fingerprint") != "-" && !isIgnored(field.Type) {
			info.fields, names = append(info.fields, i), names+" "+field.Name
		}
	}
	sum := sha256.Sum256([]byte(names))
	info.name, h.types[t] = digest(sum[:]), info
	return info
}

func isIgnored(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Func, reflect.Chan, reflect.UnsafePointer, reflect.Uintptr:
		return true
	}
	return t.PkgPath() == "sync" || t.PkgPath() == "sync/atomic" || t == reflect.TypeFor[Builder]()
}

func (h *hasher) number(n uint64) { h.buf = binary.AppendUvarint(h.buf, n) }

// flag encodes a truth value, and returns it.
func (h *hasher) flag(is bool) bool {
	if is {
		h.number(1)
	} else {
		h.number(0)
	}
	return is
}

// longSlice is the length from which a slice is hashed only once, however many ops share it.
const longSlice = 64

func (h *hasher) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		h.flag(v.Bool())
	case v.CanInt():
		h.number(uint64(v.Int()))
	case v.CanUint() && kind != reflect.Uintptr:
		h.number(v.Uint())
	case v.CanFloat():
		h.number(math.Float64bits(v.Float()))
	case v.CanComplex():
		h.number(math.Float64bits(real(v.Complex())))
		h.number(math.Float64bits(imag(v.Complex())))
	case kind == reflect.String:
		h.number(uint64(v.Len()))
		h.buf = append(h.buf, v.String()...)
	case kind == reflect.Array:
		h.elements(v)
	case kind == reflect.Struct:
		if info := h.info(v.Type()); !info.ignored {
			h.buf = append(h.buf, info.name[:]...)
			for _, i := range info.fields {
				h.value(v.Field(i))
			}
		}
	case kind == reflect.Interface || kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
		if h.flag(!v.IsNil()) {
			h.referent(v)
		}
	}
}

// referent encodes what an interface, a pointer, a slice or a map holds.
func (h *hasher) referent(v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface:
		h.buf = append(h.buf, h.info(v.Elem().Type()).name[:]...)
		h.value(v.Elem())
	case reflect.Pointer:
		h.once(reference{h.info(v.Type()), v.Pointer(), 0}, func() { h.value(v.Elem()) })
	case reflect.Map:
		h.once(reference{h.info(v.Type()), v.Pointer(), 0}, func() { h.entries(v) })
	case reflect.Slice:
		if h.number(uint64(v.Len())); v.Len() < longSlice {
			h.elements(v)
		} else {
			h.once(reference{h.info(v.Type()), v.Pointer(), v.Len()}, func() { h.elements(v) })
		}
	}
}

func (h *hasher) elements(v reflect.Value) {
	if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8 {
		sum := sha256.Sum256(v.Bytes())
		h.buf = append(h.buf, sum[:len(digest{})]...)
		return
	}
	for i := range v.Len() {
		h.value(v.Index(i))
	}
}

// entries encodes a map, in the order of its entries' digests.
func (h *hasher) entries(v reflect.Value) {
	sums := make([]digest, 0, v.Len())
	for entry := v.MapRange(); entry.Next(); {
		sums = append(sums, h.digest(func() {
			h.value(entry.Key())
			h.value(entry.Value())
		}))
	}
	slices.SortFunc(sums, func(a, b digest) int { return bytes.Compare(a[:], b[:]) })
	for _, sum := range sums {
		h.buf = append(h.buf, sum[:]...)
	}
}
