// Package direct writes long runs of a file straight to the disk, in the background. Filling the page cache and writing
// it back takes more of the processor than most programs do, is done by one thread at a time, and pushes a job's inputs
// out of the cache.
package direct

import (
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"

	"outcore/internal/base/host"
)

// LeastFile is the size from which a file is worth writing directly. A smaller one costs little either way, and is left in
// the page cache for whoever reads it next.
const LeastFile = 256 << 20

// Background is something whose writes may end after the calls that make them.
type Background interface {
	// After calls do once all that has been written so far would outlive this process, unless a write fails. An error
	// that comes too late to return is returned by a later call.
	After(do func() error) error
	// Flush waits for the writes so far.
	Flush() error
}

const (
	mostBuffer = 2 << 20
	// heldEdges is how many partial pages wait to be written together. Each such write waits for all direct ones.
	heldEdges = 16
)

var pageBytes = int64(max(os.Getpagesize(), 4096))

// pool is the buffers in which runs wait for the disk.
type pool struct {
	free        chan []byte
	bufferBytes int64
}

var buffers atomic.Pointer[pool]

// Reserve sets aside the process's memory for writes that are under way. Only its first call counts, and until then
// nothing is written directly. The memory is resident once it has been used.
func Reserve(bytes int64) {
	size := min(mostBuffer, bytes/4) / pageBytes * pageBytes
	if size == 0 || buffers.Load() != nil {
		return
	}
	memory, err := host.Allocate(bytes / size * size)
	if err != nil {
		return // the page cache will do
	}
	p := &pool{make(chan []byte, bytes/size), size}
	for buffer := range slices.Chunk(memory, int(size)) {
		p.free <- buffer
	}
	buffers.CompareAndSwap(nil, p)
}

// Writer writes to a file whose disk space is allocated. A write that fails makes every later call fail. It is safe for
// concurrent use.
type Writer struct {
	cached, direct *os.File
	pool           *pool
	refused        atomic.Bool // the filesystem takes no direct write of whole pages after all

	mu      sync.Mutex
	settled sync.Cond
	begun   int64   // the number of the next write
	unended []int64 // in order
	edges   []edge
	waiters []waiter // in order
	err     error
}

// edge is the part of a run that does not fill its page. It goes through the cache, which joins it to its neighbour.
type edge struct {
	number, offset int64
	data           []byte
}

// waiter is what is to be done when all writes below a number have ended.
type waiter struct {
	below int64
	do    func() error
}

// Open returns a writer for an open file, or nil if its filesystem is not one that gains by it.
func Open(file *os.File) *Writer {
	p := buffers.Load()
	if p == nil {
		return nil
	}
	direct := host.OpenDirect(file)
	if direct == nil {
		return nil
	}
	w := &Writer{cached: file, direct: direct, pool: p}
	w.settled.L = &w.mu
	return w
}

// WriteAt copies p and begins to write it. It waits only for room.
func (w *Writer) WriteAt(p []byte, offset int64) (int, error) {
	end := offset + int64(len(p))
	first := min((offset+pageBytes-1)/pageBytes*pageBytes, end)
	last := max(end/pageBytes*pageBytes, first)
	for at := first; at < last; at += w.pool.bufferBytes {
		buffer := <-w.pool.free
		n := copy(buffer, p[at-offset:last-offset])
		w.mu.Lock()
		number := w.begin()
		w.mu.Unlock()
		go func() {
			err := w.writePages(buffer[:n], at)
			w.pool.free <- buffer
			w.end(number, err)
		}()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.hold(p[:first-offset], offset)
	if w.hold(p[last-offset:], last); len(w.edges) >= heldEdges {
		w.sendEdges()
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *Writer) writePages(pages []byte, offset int64) error {
	if !w.refused.Load() {
		_, err := w.direct.WriteAt(pages, offset)
		if !errors.Is(err, syscall.EINVAL) {
			return err
		}
		w.refused.Store(true)
	}
	_, err := w.cached.WriteAt(pages, offset)
	return err
}

// begin numbers a write. The caller holds the lock, as it does for hold and sendEdges.
func (w *Writer) begin() int64 {
	w.unended, w.begun = append(w.unended, w.begun), w.begun+1
	return w.begun - 1
}

func (w *Writer) hold(data []byte, offset int64) {
	if len(data) > 0 {
		w.edges = append(w.edges, edge{w.begin(), offset, slices.Clone(data)})
	}
}

func (w *Writer) sendEdges() {
	edges := w.edges
	w.edges = nil
	go func() {
		for _, e := range edges {
			_, err := w.cached.WriteAt(e.data, e.offset)
			w.end(e.number, err)
		}
	}()
}

func (w *Writer) end(number int64, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
	w.unended = slices.DeleteFunc(w.unended, func(n int64) bool { return n == number })
	w.wake()
}

func (w *Writer) wake() {
	for len(w.waiters) > 0 && (len(w.unended) == 0 || w.waiters[0].below <= w.unended[0]) {
		if w.err == nil {
			w.err = w.waiters[0].do()
		}
		w.waiters = w.waiters[1:]
	}
	w.settled.Broadcast()
}

// After calls do once all that has been given to WriteAt would outlive this process, unless a write fails. An error from
// do counts as a write's. Do must not use the writer.
func (w *Writer) After(do func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiters = append(w.waiters, waiter{w.begun, do})
	w.wake()
	return w.err
}

// Flush waits for all that has been given to WriteAt. It does not sync the file.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.sendEdges()
	for below := w.begun; len(w.unended) > 0 && w.unended[0] < below; {
		w.settled.Wait()
	}
	return w.err
}

// Close flushes the writer. The file that it was opened on stays open.
func (w *Writer) Close() error { return errors.Join(w.Flush(), w.direct.Close()) }
