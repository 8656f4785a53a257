package store

import (
	"encoding/binary"
	"errors"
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

	"outcore/internal/host"
	"outcore/internal/paged"
)

const (
	// valueThreshold is below the size of any block, so that every value is in a value log, which is a shared mapping
	// of a file. Only that makes it safe to evict a value's pages.
	valueThreshold = 64
	// logsPerShard bounds the descriptors and mappings of a shard, up to logs of the greatest size.
	logsPerShard = 32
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

	mu       sync.RWMutex // held for reading by every user of db
	db       *badger.DB
	closed   bool
	mappings []host.Pages // of the value logs, when reading

	writing sync.Mutex
	log     *os.File // the value log being written
	logID   int
	logEnd  int64 // no less than what badger has written to it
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
		if err := s.prepare(); err != nil {
			return err
		}
	}
	s.db, err = badger.Open(badger.DefaultOptions(s.folder).WithReadOnly(!writes).WithLogger(nil).
		WithMemTableSize(1 << 20).WithNumMemtables(2).WithNumCompactors(2).WithValueThreshold(valueThreshold).
		WithValueLogFileSize(min(max(m.Bytes()/m.Shards/logsPerShard, 64<<20, 2*m.Chunk.Size()*m.DType.Size()), 2<<30-1)).
		WithCompression(options.None).WithBlockCacheSize(0).WithMetricsEnabled(false).WithDetectConflicts(false).
		WithChecksumVerificationMode(options.OnTableRead))
	if err != nil && !writes {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return fmt.Errorf("%w: %s", paged.ErrDamaged, cause)
	}
	if err == nil && !writes {
		s.mappings = host.Mappings(filepath.Join(m.Version, filepath.Base(s.folder)) + "/")
	}
	return err
}

// containDamage, when deferred, turns a panic or a memory fault over a damaged file into an error.
func containDamage(err *error, panicOnFault bool) {
	debug.SetPanicOnFault(panicOnFault)
	if cause := recover(); cause != nil {
		text, _, _ := strings.Cut(strings.TrimSpace(fmt.Sprint(cause)), "\n")
		*err = fmt.Errorf("%w: badger cannot read it: %s", paged.ErrDamaged, text)
	}
}

// prepare makes the folder, and removes the empty files that a kill can leave and that badger cannot open.
func (s *shard) prepare() error {
	if err := os.MkdirAll(s.folder, 0o777); err != nil {
		return err
	}
	names, err := host.List(s.folder)
	for _, name := range names {
		if info, failed := os.Stat(filepath.Join(s.folder, name)); failed == nil && info.Size() == 0 {
			err = errors.Join(err, os.Remove(filepath.Join(s.folder, name)))
		}
	}
	return errors.Join(err, s.checkRoom(0))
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
	name := func(id int) string { return filepath.Join(s.folder, fmt.Sprintf("%06d.vlog", id)) }
	if _, err := os.Stat(name(s.logID + 1)); s.log == nil || err == nil {
		names, err := host.List(s.folder)
		for _, name := range names {
			if strings.HasSuffix(name, ".vlog") {
				_, err = fmt.Sscanf(name, "%d.vlog", &s.logID)
			}
		}
		if err != nil {
			return err
		}
		_ = s.log.Close()
		if s.log, err = os.OpenFile(name(s.logID), os.O_WRONLY, 0); err != nil {
			return err
		}
		s.logEnd = 0
	}
	if err := s.checkRoom(bytes); err != nil {
		return err
	}
	const entryOverhead = 64
	s.logEnd += bytes + entryOverhead
	return host.Reserve(s.log, 0, s.logEnd)
}

func (s *shard) put(n int64, block []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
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

func (s *shard) value(n int64, do func([]byte) error) error {
	return s.db.View(func(txn *badger.Txn) error {
		item, err := txn.Get(key(n))
		if err != nil {
			return fmt.Errorf("%w: %w", paged.ErrDamaged, err)
		}
		return item.Value(do)
	})
}

// get calls do with a value. Where badger cannot read it, that is an empty value and no error.
func (s *shard) get(n int64, do func(value io.ReaderAt, size int64) error) (err error) {
	defer containDamage(&err, debug.SetPanicOnFault(true))
	return s.value(n, func(value []byte) error {
		mapped := &mappedValue{value: value, pages: host.PagesOf(value)}
		for _, mapping := range s.mappings {
			if mapping.From <= mapped.pages.From && mapped.pages.To <= mapping.To {
				mapped.around = host.Pages{
					From: max(mapping.From, mapped.pages.From-faultAround), To: min(mapping.To, mapped.pages.To+faultAround),
				}
			}
		}
		defer mapped.evict()
		return do(mapped, int64(len(value)))
	})
}

// mappedValue reads a value in a mapped log, and keeps few of its pages resident.
type mappedValue struct {
	value         []byte
	pages, around host.Pages
	low, high     int64 // of the elements read since the last eviction
}

func (v *mappedValue) ReadAt(p []byte, offset int64) (int, error) {
	if len(p) >= 1024 { // not the checksums, which are far from what they guard
		if v.high == 0 {
			v.low = offset
		}
		if v.low, v.high = min(v.low, offset), max(v.high, offset+int64(len(p))); v.high-v.low > 2*faultAround {
			defer v.evict()
		}
	}
	if n := copy(p, v.value[min(offset, int64(len(v.value))):]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}

func (v *mappedValue) evict() {
	if v.high = 0; v.around.To > 0 {
		v.around.Evict()
	}
}

func (s *shard) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	_ = s.log.Close()
	if s.db == nil {
		return nil
	}
	return s.db.Close()
}
