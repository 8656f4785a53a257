package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"outcore/internal/base/direct"
	"outcore/internal/base/host"
)

// headroom is the free disk kept for the small files that badger maps. Touching a mapped page that the disk has no room
// for kills the process.
const headroom = 16 << 20

func checkRoom(path string, bytes int64) error {
	disk, err := host.DiskOf(path)
	if err == nil && disk.Free < bytes+headroom {
		err = fmt.Errorf("writing to %s: %w", path, syscall.ENOSPC)
	}
	return err
}

// writer writes a shard. It appends the blocks to value logs itself, and gives badger only their places, when it closes.
// Badger's own way of writing copies a block twice more, and fills the page cache through a mapping, at half a disk's speed.
// It is safe for concurrent use.
type writer struct {
	folder string
	of     *Manifest

	mu     sync.Mutex
	places *places
	log    *appender // or nil, until a block is put
	newest uint32    // the number of the last log
	failed error     // in closing a log
}

// openWriter makes a shard's folder, or takes up the blocks that an earlier writer has left in it.
func openWriter(folder string, m *Manifest) (*writer, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	} else if err := checkRoom(folder, 0); err != nil {
		return nil, err
	} else if err := breakSeal(folder); err != nil {
		return nil, err
	}
	logs, others, err := logsIn(folder)
	for _, name := range others { // the index is made again
		err = errors.Join(err, os.RemoveAll(filepath.Join(folder, name)))
	}
	if err != nil {
		return nil, err
	}
	w := &writer{folder: folder, of: m}
	if w.places, err = newPlaces(folder); err != nil {
		return nil, err
	}
	for _, w.newest = range logs {
		if err := w.takeUp(w.newest); err != nil {
			return nil, errors.Join(err, w.abandon())
		}
	}
	return w, nil
}

// takeUp notes the blocks in a log, and cuts off what a kill has left after them.
//
// Writes end in any order, so a kill can tear several entries. But a block counts as written only once all before it are,
// and so it is enough to check the last entry, and any that would replace another.
func (w *writer) takeUp(id uint32) error {
	log, err := os.OpenFile(logPath(w.folder, id), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	end := int64(logHeaderBytes)
	e, found, err := entryAt(log, id, end)
	for found && err == nil && e.block >= 0 && e.block < w.of.Blocks().Len() {
		next, more, failed := entryAt(log, id, e.end())
		replaces, unread := w.places.has(e.block)
		whole := true
		if err = errors.Join(failed, unread); err == nil && (replaces || !more) {
			whole, err = e.isWhole(log)
		}
		if err == nil && whole {
			end, err = e.end(), w.places.set(e)
		}
		e, found = next, more
	}
	if err != nil {
		return err
	}
	return log.Truncate(end)
}

func (w *writer) put(n int64, block []byte) error {
	head, sum := frameEntry(n, block)
	length := int64(len(head) + len(block) + len(sum))
	if length > maxLogBytes {
		return fmt.Errorf("block %d has %d bytes, which is too many to store", n, len(block))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.readyLog(); err != nil {
		return err
	} else if err := checkRoom(w.folder, w.log.unreserved(length)); err != nil {
		return err
	}
	e := entry{n, pointer{w.newest, uint32(length), uint32(w.log.end)}}
	if err := w.log.append(head, block, sum); err != nil {
		return err
	}
	return w.places.set(e)
}

// readyLog starts a log, unless there is one with room.
func (w *writer) readyLog() (err error) {
	if w.log != nil && w.log.end <= maxLogBytes {
		return nil
	} else if err := w.closeLog(); err != nil {
		return err
	}
	w.newest++
	w.log, err = newAppender(logPath(w.folder, w.newest), w.of.Bytes()/w.of.Shards, w.of.Bytes() >= direct.LeastFile)
	return err
}

func (w *writer) closeLog() error {
	if w.log != nil {
		w.failed, w.log = w.log.close(), nil
	}
	return w.failed
}

func (w *writer) has(n int64) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	there, err := w.places.has(n)
	if err == nil && !there {
		err = fmt.Errorf("block %d is not in %s", n, w.folder)
	}
	return err
}

// withLog calls do with the log that is being written, or else calls otherwise.
func (w *writer) withLog(do func(*appender) error, otherwise func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.log != nil {
		return do(w.log)
	} else if w.failed != nil {
		return w.failed
	}
	return otherwise()
}

// abandon closes the files, and leaves the shard unsealed.
func (w *writer) abandon() error { return errors.Join(w.closeLog(), w.places.remove()) }

// close makes the folder a sealed badger database.
func (w *writer) close() error {
	err := w.closeLog()
	if err == nil {
		err = writeIndex(w.folder, w.places)
	}
	if err = errors.Join(err, w.abandon()); err != nil {
		return fmt.Errorf("closing %s: %w", w.folder, err)
	}
	return writeSeal(w.folder)
}
