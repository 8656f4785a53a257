package tiff

import (
	"sync"

	"outcore/internal/format"
)

// The offsets and sizes of a stack's segments may take gigabytes, and a pattern has thousands of files. So they are read
// when they are needed, a piece at a time, through one cache for the whole process.

const (
	pieceValues  = 512
	cacheBytes   = 4 << 20
	costPerPiece = 128 // beside its bytes
)

// piece is a range of a file.
type piece struct {
	from           *format.File
	offset, length int64
}

type pieceCache struct {
	mu     sync.Mutex
	pieces map[piece][]byte
	bytes  int64
}

var tables = pieceCache{pieces: map[piece][]byte{}}

func (c *pieceCache) get(p piece) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pieces[p]
}

// put makes room by dropping pieces at random, which suits tasks that go through a stack again and again.
func (c *pieceCache) put(p piece, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pieces[p] != nil {
		return
	}
	for old := range c.pieces {
		if c.bytes < cacheBytes {
			break
		}
		c.bytes -= old.length + costPerPiece
		delete(c.pieces, old)
	}
	c.pieces[p], c.bytes = data, c.bytes+p.length+costPerPiece
}

// pieceWith returns the piece that has the ith of some values.
func (f *file) pieceWith(v values, i int64) piece {
	first := i / pieceValues * pieceValues
	return piece{f.from, f.base + v.at + first*int64(v.size), min(pieceValues, int64(v.count)-first) * int64(v.size)}
}

// lookUp returns the ith of a page's offsets or sizes.
func (f *file) lookUp(v values, i int64) (int64, error) {
	p := f.pieceWith(v, i)
	data := tables.get(p)
	if data == nil {
		err := f.check(v.at, int64(v.count)*int64(v.size))
		if err == nil {
			data, err = f.from.Metadata(p.offset, p.length)
		}
		if err != nil {
			return 0, err
		}
		tables.put(p, data)
	}
	return f.integer(data[i%pieceValues*int64(v.size):][:v.size]), nil
}

// keepTables saves the requests for the start of a remote page's tables, if they have come with its directory.
func (p *parser) keepTables(g *page) {
	for _, v := range []values{g.offsets, g.sizes} {
		if first := p.pieceWith(v, 0); p.from.Remote && v.count > 0 && p.holds(v.at, first.length) {
			tables.put(first, append([]byte(nil), p.window[v.at-p.windowAt:][:first.length]...))
		}
	}
}
