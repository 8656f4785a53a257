// Package cuda runs kernels on NVIDIA cards, through the library that is built from gpu/native.
//
// It trusts no card. Each passes a self-test before its first use, and every result is checked as far as that is cheap.
package cuda

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"unsafe"

	"github.com/ebitengine/purego"
)

const (
	abi         = 2
	libraryName = "liboutcore_gpu.so"
)

// What a call returns, unless it faults.
const (
	done = iota
	declined
)

type text [256]byte

func (t *text) String() string { return string(t[:max(bytes.IndexByte(t[:], 0), 0)]) }

// library has the functions of outcore_gpu.h.
type library struct {
	abi, isHost func() int32
	describe    func(card int32, cards *int32, total *int64, t *text) int32
	freeBytes   func(card int32, free *int64, t *text) int32
	open        func(card int32, pool int64, session *uintptr, t *text) int32
	close       func(session uintptr)
	pin         func(session, memory uintptr, bytes int64, t *text) int32
	unpin       func(session, memory uintptr, t *text) int32
	sort        func(session uintptr, words []byte, count, width, lane int64, t *text) int32
	partition   func(session uintptr, words []byte, count, width int64, splitters []byte, splitterCount int64, starts []int64, t *text) int32
	topK        func(session uintptr, pairs, elements []byte, count, size, lane, first, k int64, codec unsafe.Pointer, t *text) int32
	gather      func(session uintptr, dst, src []byte, count, size, rank int64, shape, offsets []int64, fills []byte, t *text) int32
	multiply    func(session uintptr, results, rows, columns []byte, product []int64, t *text) int32
	hold        func(session uintptr, bytes int64, t *text) int32
	put, get    func(session uintptr, offset int64, words []byte, bytes int64, t *text) int32
	sortHeld    func(session uintptr, count, width int64, checksum *uint64, t *text) int32
}

// load loads the library that OUTCORE_GPU_LIBRARY names, or else the one beside the running program.
func load() (*library, error) {
	self, _ := os.Executable()
	path := cmp.Or(os.Getenv("OUTCORE_GPU_LIBRARY"), filepath.Join(filepath.Dir(self), libraryName))
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("there is no GPU library at %s; build it with \"make -C gpu cuda\", or set OUTCORE_GPU_LIBRARY", path)
	}
	path, _ = filepath.Abs(path) // a bare name would be searched for
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, fmt.Errorf("loading the GPU library: %w", err)
	}
	l := &library{}
	for name, function := range map[string]any{
		"abi": &l.abi, "is_host": &l.isHost, "describe": &l.describe, "free_bytes": &l.freeBytes, "open": &l.open, "close": &l.close,
		"pin": &l.pin, "unpin": &l.unpin, "sort": &l.sort, "partition": &l.partition, "topk": &l.topK, "gather": &l.gather,
		"multiply": &l.multiply, "hold": &l.hold, "put": &l.put, "sort_held": &l.sortHeld, "get": &l.get,
	} {
		symbol, failed := purego.Dlsym(handle, "outcore_"+name)
		if err = errors.Join(err, failed); failed == nil {
			purego.RegisterFunc(function, symbol)
		}
	}
	if err != nil || l.abi() != abi {
		return nil, fmt.Errorf("%s is not the GPU library of this outcore; build it again", path)
	}
	return l, nil
}
