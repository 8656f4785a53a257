// Package gpu runs kernels on an NVIDIA card. They are in a shared library, built from native/, that is loaded when a
// worker starts, so the commands build and run without CUDA.
package gpu

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"unsafe"

	"github.com/ebitengine/purego"
)

const (
	abi         = 1
	libraryName = "liboutcore_gpu.so"
)

// What a call returns.
const (
	done = iota
	noRoom
)

type text [256]byte

func (t *text) String() string { return string(t[:max(bytes.IndexByte(t[:], 0), 0)]) }

// functions are those of outcore_gpu.h.
type functions struct {
	abi, isHost func() int32
	describe    func(card int32, free *int64, t *text) int32
	open        func(card int32, pool int64, session *uintptr, t *text) int32
	close       func(session uintptr)
	sort        func(session uintptr, words []byte, count, width, lane int64, t *text) int32
	partition   func(session uintptr, words []byte, count, width int64, splitters []byte, splitterCount int64, starts []int64, t *text) int32
	topK        func(session uintptr, pairs, elements []byte, count, size, lane, first, k int64, codec unsafe.Pointer, t *text) int32
	gather      func(session uintptr, dst, src []byte, count, size, rank int64, shape, offsets []int64, fills []byte, t *text) int32
}

// Card is a card, or the host build that stands in for one. It is safe for concurrent use.
type Card struct {
	// Name is the card's own name.
	Name string
	// Host says that the library is the host build.
	Host bool

	functions
	number  int32
	free    int64
	faulted atomic.Bool
}

// Open loads the library that OUTCORE_GPU_LIBRARY names, or else the one beside the running program, and finds a card.
func Open(number int) (*Card, error) {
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
	c := &Card{number: int32(number)}
	for name, function := range map[string]any{
		"abi": &c.abi, "is_host": &c.isHost, "describe": &c.describe, "open": &c.open, "close": &c.close,
		"sort": &c.sort, "partition": &c.partition, "topk": &c.topK, "gather": &c.gather,
	} {
		symbol, failed := purego.Dlsym(handle, "outcore_"+name)
		if err = errors.Join(err, failed); failed == nil {
			purego.RegisterFunc(function, symbol)
		}
	}
	if err != nil || c.abi() != abi {
		return nil, fmt.Errorf("%s is not the GPU library of this outcore; build it again", path)
	}
	var t text
	if c.describe(c.number, &c.free, &t) != done {
		return nil, fmt.Errorf("there is no usable GPU card %d: %v", number, &t)
	}
	c.Name, c.Host = t.String(), c.isHost() != 0
	return c, nil
}

// Kind is what a job's summary calls the card.
func (c *Card) Kind() string {
	if c.Host {
		return "gpu (host build)"
	}
	return "gpu"
}

// Faulted reports whether a kernel has failed. A card stays so until the process restarts.
func (c *Card) Faulted() bool { return c.faulted.Load() }
