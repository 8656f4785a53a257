package worker

import (
	"sync"

	"outcore/internal/exec"
	"outcore/internal/exec/strided"
)

// tablesBytes is the most that a worker keeps of other workers' tables.
const tablesBytes = 2 * exec.MaxTableBytes

// tables keeps whole the pieces of small spills that have come from other workers. Every task of a sort looks up its
// splitters and offsets, and on a busy network each of those round trips would leave a link idle. It is safe for concurrent use.
type tables struct {
	mu     sync.Mutex
	pieces map[tableKey][]byte
	bytes  int64
}

type tableKey struct {
	job, plan string
	moves     [2]int64 // after a move, the piece may have been computed again
	stage     int
	piece     int64
}

// read copies a part of a piece of some bytes. If that is not here, it has fetch read all of it first.
func (t *tables) read(key tableKey, bytes int64, part exec.Part, fetch func(whole exec.Part) error) (moved int64, err error) {
	t.mu.Lock()
	piece := t.pieces[key]
	t.mu.Unlock()
	if piece == nil {
		piece, moved = make([]byte, bytes), bytes
		shape := []int64{bytes}
		if err := fetch(exec.Part{Piece: part.Piece, From: strided.Dense(nil, 1, shape), To: strided.Dense(piece, 1, shape)}); err != nil {
			return 0, err
		}
		t.keep(key, piece)
	}
	part.From.Data = piece
	strided.Copy(part.To, part.From)
	return moved, nil
}

func (t *tables) keep(key tableKey, piece []byte) {
	const entryBytes = 256
	t.mu.Lock()
	defer t.mu.Unlock()
	size := int64(len(piece)) + entryBytes
	if t.pieces == nil || t.bytes+size > tablesBytes {
		t.pieces, t.bytes = map[tableKey][]byte{}, 0
	}
	t.pieces[key], t.bytes = piece, t.bytes+size
}
