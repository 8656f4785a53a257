package parquet

import (
	"sort"
	"sync"
)

// A row group may be gigabytes, so one is read in slices. The header of a page tells how many entries it has, and
// where the next one is; so a reader gets to an entry without decompressing the pages before it.

// markEntries is the least distance between two marks, which bounds their number if the pages are tiny.
const markEntries = 32 << 10

// mark is where a page is in the file, and how many of its chunk's entries come before it.
type mark struct{ offset, position int64 }

// marks are the pages of a chunk that its readers have come by, in order. They are safe for concurrent use.
type marks struct {
	mu    sync.Mutex
	known []mark
}

func newMarks(c Chunk) *marks { return &marks{known: []mark{{offset: c.offset}}} }

func (m *marks) add(page mark) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if page.position >= m.known[len(m.known)-1].position+markEntries {
		m.known = append(m.known, page)
	}
}

// before returns the last mark that is not after a position.
func (m *marks) before(position int64) mark {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.known[sort.Search(len(m.known), func(i int) bool { return m.known[i].position > position })-1]
}

// seek moves a new reader of one chunk to an entry.
func (r *Reader) seek(known *marks, position int64) error {
	r.nextChunk()
	start, wanted := known.before(position), r.pages.wanted
	r.pages.seek(start.offset)
	r.marks, r.position, r.pages.wanted = known, start.position, 0
	for {
		h, err := r.nextHeader()
		if err != nil {
			return err
		} else if h.isData() && r.position+h.values > position {
			r.pages.wanted = wanted
			if err := r.openPage(h); err != nil {
				return err
			}
			break
		} else if h.isData() {
			r.position += h.values
		}
		r.skipPage(h)
	}
	for r.left = position - r.position; r.left > 0; {
		if _, err := r.Next(); err != nil {
			return err
		}
	}
	return nil
}

// hasSmallPages reports whether a new reader's first page of data is one that is decompressed whole. A larger one would
// be streamed from its start for every slice.
func (r *Reader) hasSmallPages() bool {
	r.nextChunk()
	for r.pages.wanted = 0; ; {
		h, err := r.nextHeader()
		if err != nil || h.isData() {
			return err == nil && !h.isLarge()
		}
		r.skipPage(h)
	}
}
