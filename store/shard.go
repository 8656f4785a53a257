package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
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
	// valueThreshold is below the size of any block, so that every value is in a value log, which is a shared mapping
	// of a file. Only that makes it safe to evict a value's pages.
	valueThreshold = 64
	// maxLogBytes is large because each log holds descriptors, and because badger waits for the disk when one is full.
	maxLogBytes = 2<<30 - 1
	// headroom is the free disk kept for the small files that badger maps as it goes. Touching a mapped page that
	// the disk has no room for kills the process.
	headroom = 16 << 20
	// faultAround is the most that the kernel maps on either side of a page that is read.
	faultAround = 2 << 20
)

// shard is one badger database, open either for writing or for reading. Its keys are block numbers, big-endian.
type shard struct {
	folder string
	used   int64 // guarded by Blocks.mu

	mu     sync.RWMutex // held for reading by every user of db
	db     *badger.DB
	closed bool

	access sync.Mutex // guards the rest

	mappings map[string][]host.Pages // when reading
	logs     map[string]*os.File
	readers  map[int64]*paged.Reader

	log      *os.File // the value log being written
	logID    int
	logBytes int64 // at which badger starts another
	logEnd   int64 // no less than what badger has written to it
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
	s.logBytes = min(max(2*m.Bytes(), 64<<20), maxLogBytes)
	db, err := badger.Open(badger.DefaultOptions(s.folder).WithReadOnly(!writes).WithLogger(nil).
		WithMemTableSize(1 << 20).WithNumMemtables(2).WithNumCompactors(2).WithValueThreshold(valueThreshold).
		WithValueLogFileSize(s.logBytes).
		WithCompression(options.None).WithBlockCacheSize(0).WithMetricsEnabled(false).WithDetectConflicts(false).
		WithChecksumVerificationMode(options.OnTableRead))
	if err != nil && !writes {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("%w: %s", paged.ErrDamaged, cause)
	} else if err != nil {
		return err // badger may have returned a database too, on which every transaction would wait for ever
	}
	if s.db = db; !writes {
		s.mappings, s.logs = s.mapped(), map[string]*os.File{}
	}
	return nil
}

// mapped returns where badger has mapped the shard's files. The folder's last two names are outcore's own, so no link
// or odd character in the rest of its path matters.
func (s *shard) mapped() map[string][]host.Pages {
	return host.Mappings(filepath.Join(filepath.Base(filepath.Dir(s.folder)), filepath.Base(s.folder)))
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

// reserve gives disk to the place in the newest value log that the next value goes to.
func (s *shard) reserve(bytes int64) error {
	if _, err := os.Stat(logPath(s.folder, s.logID+1)); s.log == nil || err == nil {
		if s.logID, err = newestLog(s.folder); err != nil {
			return err
		}
		_ = s.log.Close()
		if s.log, err = os.OpenFile(logPath(s.folder, s.logID), os.O_WRONLY, 0); err != nil {
			return err
		}
		s.logEnd = 0
		for _, mapping := range s.mapped()[filepath.Base(logPath(s.folder, s.logID))] {
			mapping.PreferHuge()
		}
	}
	if err := s.checkRoom(bytes); err != nil {
		return err
	}
	const entryOverhead = 64
	from := s.logEnd
	s.logEnd += bytes + entryOverhead
	return host.Reserve(s.log, from, min(s.logEnd+faultAround, 2*s.logBytes-1)-from) // badger maps twice a log's size
}

func (s *shard) put(n int64, block []byte) error {
	s.access.Lock()
	defer s.access.Unlock()
	if err := s.reserve(int64(len(block))); err != nil {
		return err
	}
	if err := s.db.Update(func(txn *badger.Txn) error { return txn.Set(key(n), block) }); err != nil {
		return err
	}
	err := s.value(n, func(value []byte) error {
		if len(value) != len(block) {
			return fmt.Errorf("block %d was not written to %s", n, s.folder)
		}
		if len(value) > valueThreshold {
			host.PagesOf(value).Evict()
		}
		return nil
	})
	host.StartWriteback(s.log, 0, s.logEnd&^(faultAround-1)) // not the pages that the next value will share
	return err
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
		from, inFile, err := s.locate(value)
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

// locate returns the part of a value log that a value is mapped from, or else the value itself.
func (s *shard) locate(value []byte) (from io.ReaderAt, inFile bool, err error) {
	s.access.Lock()
	defer s.access.Unlock()
	pages := host.PagesOf(value)
	for name, mappings := range s.mappings {
		for _, mapping := range mappings {
			if mapping.From > pages.From || pages.To > mapping.To {
				continue
			}
			// Badger has read the entry's header, and the kernel has mapped the pages around that.
			host.Pages{From: max(mapping.From, pages.From-2*faultAround), To: min(mapping.To, pages.From+faultAround)}.Evict()
			if s.logs[name] == nil {
				if s.logs[name], err = os.Open(filepath.Join(s.folder, name)); err != nil {
					return nil, false, err
				}
			}
			return io.NewSectionReader(s.logs[name], int64(pages.From-mapping.From), int64(len(value))), true, nil
		}
	}
	return bytes.NewReader(value), false, nil
}

func (s *shard) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	_ = s.log.Close()
	for _, log := range s.logs {
		_ = log.Close()
	}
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
