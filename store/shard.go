package store

import (
	"encoding/binary"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/dgraph-io/badger/v4"

	"outcore/internal/base/paged"
)

// shard is one badger database, open either for writing or for reading. Its keys are block numbers, big-endian.
type shard struct {
	folder string
	used   int64 // guarded by Blocks.mu

	mu     sync.RWMutex // held for reading by every user of db or writer
	db     *badger.DB
	writer *writer
	closed bool

	access sync.Mutex // guards the rest

	logs    valueLogs
	readers map[int64]*paged.Reader
}

func (s *shard) isNew() bool { return s.db == nil && s.writer == nil && !s.closed }

// use opens the shard if need be and calls do. It reports false if the shard has been closed.
func (s *shard) use(m *Manifest, writes bool, do func(*shard) error) (ran bool, err error) {
	s.mu.RLock()
	if s.isNew() {
		s.mu.RUnlock()
		if err := s.open(m, writes); err != nil {
			return true, err
		}
		s.mu.RLock()
	}
	defer s.mu.RUnlock()
	if s.closed {
		return false, nil
	}
	return true, do(s)
}

func (s *shard) open(m *Manifest, writes bool) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.isNew() {
		return nil
	} else if writes {
		s.writer, err = openWriter(s.folder, m)
		return err
	}
	defer containDamage(&err, debug.SetPanicOnFault(true))
	if err := checkSeal(s.folder); err != nil {
		return err
	}
	db, err := badger.Open(badgerOptions(s.folder).WithReadOnly(true))
	if err != nil { // badger may have returned a database too, on which every transaction would wait for ever
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("%w: %s", paged.ErrDamaged, cause)
	}
	s.db, s.logs = db, valueLogs{folder: s.folder}
	return nil
}

// containDamage, when deferred, turns a panic or a memory fault over a damaged file into an error.
func containDamage(err *error, panicOnFault bool) {
	debug.SetPanicOnFault(panicOnFault)
	if cause := recover(); cause != nil {
		text, _, _ := strings.Cut(strings.TrimSpace(fmt.Sprint(cause)), "\n")
		*err = fmt.Errorf("%w: badger cannot read it: %s", paged.ErrDamaged, text)
	}
}

// eachBlock calls do with the number of each block in a database.
func eachBlock(db *badger.DB, do func(n int64)) (err error) {
	defer containDamage(&err, debug.SetPanicOnFault(true))
	return db.View(func(txn *badger.Txn) error {
		keys := txn.NewIterator(badger.IteratorOptions{})
		defer keys.Close()
		for keys.Rewind(); keys.Valid(); keys.Next() {
			do(int64(binary.BigEndian.Uint64(keys.Item().Key())))
		}
		return nil
	})
}

func (s *shard) value(n int64, do func([]byte) error) error {
	return s.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key(n))
		if err != nil {
			return fmt.Errorf("%w: %w", paged.ErrDamaged, err)
		}
		return item.Value(do)
	})
}

// openBlocks is how many blocks of a shard are remembered between reads.
const openBlocks = 4096

// read calls do with a reader of a block. Where badger cannot read a value, it gives an empty one and no error, which
// the block's own footer shows.
//
// Badger finds the value, and its bytes are then read from the value log with system calls: pages that are read
// through badger's mapping count as resident, and a fault on one that is damaged kills the process.
func (s *shard) read(n int64, do func(*paged.Reader) error) (err error) {
	s.access.Lock()
	reader := s.readers[n]
	s.access.Unlock()
	if reader != nil {
		return do(reader)
	}
	defer containDamage(&err, debug.SetPanicOnFault(true))
	return s.value(n, func(value []byte) error {
		s.access.Lock()
		from, inFile, err := s.logs.locate(value)
		s.access.Unlock()
		if err == nil {
			reader, err = paged.Open(from, int64(len(value)), n)
		}
		if err != nil {
			return err
		}
		s.access.Lock()
		if len(s.readers) >= openBlocks || s.readers == nil {
			s.readers = map[int64]*paged.Reader{}
		}
		if inFile {
			s.readers[n] = reader
		}
		s.access.Unlock()
		return do(reader)
	})
}

// close seals a shard that is being written.
func (s *shard) close() error { return s.closeWith((*writer).close) }

// abandon closes a shard that is about to be deleted.
func (s *shard) abandon() error { return s.closeWith((*writer).abandon) }

func (s *shard) closeWith(end func(*writer) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.writer != nil {
		return end(s.writer)
	} else if s.db == nil {
		return nil
	}
	s.logs.close()
	return s.db.Close()
}
