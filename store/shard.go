package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"

	"github.com/dgraph-io/badger/v4"
	"github.com/dgraph-io/badger/v4/options"

	"outcore/internal/base/host"
	"outcore/internal/base/paged"
)

const (
	// headroom is the free disk kept for the small files that badger maps as it goes. Touching a mapped page that
	// the disk has no room for kills the process.
	headroom = 16 << 20
)

// shard is one badger database, open either for writing or for reading. Its keys are block numbers, big-endian.
type shard struct {
	folder string
	used   int64 // guarded by Blocks.mu

	mu     sync.RWMutex // held for reading by every user of db
	db     *badger.DB
	closed bool

	access sync.Mutex // guards the rest

	logs    valueLogs
	readers map[int64]*paged.Reader
}

// use opens the shard if need be and calls do. It reports false if the shard has been closed.
func (s *shard) use(m *Manifest, writes bool, do func(*shard) error) (ran bool, err error) {
	s.mu.RLock()
	if s.db == nil && !s.closed {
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
	if s.db != nil || s.closed {
		return nil
	}
	defer containDamage(&err, debug.SetPanicOnFault(true))
	if writes {
		if err = readyToWrite(s.folder); err == nil {
			err = s.checkRoom(0)
		}
	} else {
		err = checkSeal(s.folder)
	}
	if err != nil {
		return err
	}
	s.logs = valueLogs{folder: s.folder, limit: min(max(2*m.Bytes(), 64<<20), maxLogBytes)}
	db, err := badger.Open(badgerOptions(s.folder, s.logs.limit).WithReadOnly(!writes))
	if err != nil && !writes {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("%w: %s", paged.ErrDamaged, cause)
	} else if err != nil {
		return err // badger may have returned a database too, on which every transaction would wait for ever
	}
	s.db = db
	return nil
}

func badgerOptions(folder string, logBytes int64) badger.Options {
	return badger.DefaultOptions(folder).WithLogger(nil).
		WithMemTableSize(1 << 20).WithNumMemtables(2).WithNumCompactors(2).
		WithValueThreshold(valueThreshold).WithValueLogFileSize(logBytes).
		WithCompression(options.None).WithBlockCacheSize(0).WithMetricsEnabled(false).WithDetectConflicts(false).
		WithChecksumVerificationMode(options.OnTableRead)
}

// readyToWrite makes a shard's folder, or readies what an earlier process left in it.
func readyToWrite(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	names, err := host.List(folder)
	for _, name := range names { // a kill can leave empty files, which badger cannot open
		if info, failed := os.Stat(filepath.Join(folder, name)); failed == nil && info.Size() == 0 {
			err = errors.Join(err, os.Remove(filepath.Join(folder, name)))
		}
	}
	if err = errors.Join(err, breakSeal(folder)); err != nil {
		return err
	}
	return endNewestLog(folder)
}

// containDamage, when deferred, turns a panic or a memory fault over a damaged file into an error.
func containDamage(err *error, panicOnFault bool) {
	debug.SetPanicOnFault(panicOnFault)
	if cause := recover(); cause != nil {
		text, _, _ := strings.Cut(strings.TrimSpace(fmt.Sprint(cause)), "\n")
		*err = fmt.Errorf("%w: badger cannot read it: %s", paged.ErrDamaged, text)
	}
}

func (s *shard) checkRoom(bytes int64) error {
	disk, err := host.DiskOf(s.folder)
	if err == nil && disk.Free < bytes+headroom {
		err = fmt.Errorf("writing to %s: %w", s.folder, syscall.ENOSPC)
	}
	return err
}

func key(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func (s *shard) put(n int64, block []byte) error {
	s.access.Lock()
	defer s.access.Unlock()
	if err := s.checkRoom(int64(len(block))); err != nil {
		return err
	}
	if err := s.logs.reserve(int64(len(block))); err != nil {
		return err
	}
	if err := s.db.Update(func(txn *badger.Txn) error { return txn.Set(key(n), block) }); err != nil {
		return err
	}
	return s.value(n, func(value []byte) error {
		if len(value) != len(block) {
			return fmt.Errorf("block %d was not written to %s", n, s.folder)
		}
		s.logs.written(value)
		return nil
	})
}

func (s *shard) has(n int64) error {
	return s.db.View(func(txn *badger.Txn) error {
		_, err := txn.Get(key(n))
		return err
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

func (s *shard) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.logs.close()
	if s.db == nil {
		return nil
	}
	if s.db.Opts().ReadOnly {
		return s.db.Close()
	}
	if err := closeWhole(s.db); err != nil {
		return fmt.Errorf("closing %s: %w", s.folder, err)
	}
	return writeSeal(s.folder)
}
