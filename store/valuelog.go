package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/dgraph-io/badger/v4/y"

	"outcore/internal/base/host"
	"outcore/internal/base/paged"
)

// This file has all that the store knows of badger's value logs beyond badger's API: their names, the layout of their
// entries, the pointers to those, and that values are handed out from a mapping of the logs. Writing at the disk's speed
// and the memory budget need it. valuelog_test.go checks each of these facts against the badger that is linked.

const (
	// valueThreshold is below the size of any block, and above that of a pointer.
	valueThreshold = 64
	// maxLogBytes is the length after which another log is started. A pointer has 32 bits for the place in a log.
	maxLogBytes = 2<<30 - 1
	// logHeaderBytes is the length of an empty value log. Without encryption, all of it may be zero.
	logHeaderBytes = 20
	// keyVersion is the version of every key that the store writes.
	keyVersion = 1
	// keyBytes is the length of a key in a log: a block's number, and a version.
	keyBytes = 16
	// pointerFlag marks a value in badger's index as a pointer into a log.
	pointerFlag = 1 << 1
	// faultAround is the most that the kernel maps on either side of a page that is touched.
	faultAround = 2 << 20
)

const logName = "%06d.vlog"

func logPath(folder string, id uint32) string { return filepath.Join(folder, fmt.Sprintf(logName, id)) }

// logsIn returns the numbers of a folder's value logs in order, and the names of all else in it.
func logsIn(folder string) (ids []uint32, others []string, err error) {
	names, err := host.List(folder)
	for _, name := range names {
		var id uint32
		if _, other := fmt.Sscanf(name, logName, &id); other == nil {
			ids = append(ids, id)
		} else {
			others = append(others, name)
		}
	}
	slices.Sort(ids)
	return ids, others, err
}

func key(n int64) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

// pointer is where an entry is, laid out as in badger's index. The zero value points nowhere.
type pointer struct{ Log, Length, Offset uint32 }

const pointerBytes = 12

func (p pointer) encoded() []byte {
	encoded, _ := binary.Append(nil, binary.NativeEndian, p) // its size is fixed
	return encoded
}

func (p pointer) end() int64 { return int64(p.Offset) + int64(p.Length) }

// frameEntry returns what goes before and after a block in a log. Before it are two bytes of flags, the lengths of the key
// and the block, an expiry of 0, and the key; after it is a checksum of all that.
func frameEntry(n int64, block []byte) (head, sum []byte) {
	head = binary.AppendUvarint([]byte{0, 0, keyBytes}, uint64(len(block)))
	head = append(append(head, 0), y.KeyWithTs(key(n), keyVersion)...)
	return head, binary.BigEndian.AppendUint32(nil, paged.Checksum(paged.Checksum(0, head), block))
}

// entry is a block's place in a log.
type entry struct {
	block int64
	pointer
}

// entryAt returns the entry that starts at an offset of a log, or false if none does.
func entryAt(log io.ReaderAt, id uint32, offset int64) (e entry, found bool, err error) {
	var head [3 + binary.MaxVarintLen32 + 1 + keyBytes]byte
	if _, err := log.ReadAt(head[:], offset); err != nil && !errors.Is(err, io.EOF) {
		return e, false, err
	}
	value, width := binary.Uvarint(head[3 : 3+binary.MaxVarintLen32])
	keyAt := 3 + max(width, 0) + 1
	length := int64(keyAt+keyBytes+crc32.Size) + int64(value)
	e = entry{int64(binary.BigEndian.Uint64(head[keyAt:])), pointer{id, uint32(length), uint32(offset)}}
	return e, head[2] == keyBytes && width > 0 && offset+length <= math.MaxUint32, nil
}

// isWhole reports whether all of an entry was written.
func (e entry) isWhole(log io.ReaderAt) (bool, error) {
	hash, sum := crc32.New(y.CastagnoliCrcTable), make([]byte, crc32.Size)
	_, err := io.Copy(hash, io.NewSectionReader(log, int64(e.Offset), int64(e.Length)-crc32.Size))
	if err == nil {
		_, err = log.ReadAt(sum, e.end()-crc32.Size)
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil && hash.Sum32() == binary.BigEndian.Uint32(sum), err
}

// valueLogs is the value logs of a database that is open for reading. It is not safe for concurrent use.
type valueLogs struct {
	folder   string
	mappings map[string][]host.Pages
	files    map[string]*os.File
}

// mapped returns where badger has mapped the files. The folder's last two names are outcore's own, so no link or odd
// character in the rest of its path matters.
func (l *valueLogs) mapped() map[string][]host.Pages {
	return host.Mappings(filepath.Join(filepath.Base(filepath.Dir(l.folder)), filepath.Base(l.folder)))
}

// locate returns the part of a log that a value is mapped from, or else the value itself.
func (l *valueLogs) locate(value []byte) (from io.ReaderAt, inFile bool, err error) {
	if l.files == nil {
		l.mappings, l.files = l.mapped(), map[string]*os.File{}
	}
	pages := host.PagesOf(value)
	for name, mappings := range l.mappings {
		for _, mapping := range mappings {
			if mapping.From > pages.From || pages.To > mapping.To {
				continue
			}
			// Badger has read the entry's header, and the kernel has mapped the pages around that.
			host.Pages{From: max(mapping.From, pages.From-2*faultAround), To: min(mapping.To, pages.From+faultAround)}.Evict()
			if l.files[name] == nil {
				if l.files[name], err = os.Open(filepath.Join(l.folder, name)); err != nil {
					return nil, false, err
				}
			}
			return io.NewSectionReader(l.files[name], int64(pages.From-mapping.From), int64(len(value))), true, nil
		}
	}
	return bytes.NewReader(value), false, nil
}

// free gives the disk of a value back, where the filesystem can. The value then reads as zeros.
func (l *valueLogs) free(value []byte) error {
	from, _, err := l.locate(value)
	section, inFile := from.(*io.SectionReader)
	if err != nil || !inFile {
		return err
	}
	file, offset, length := section.Outer()
	return host.PunchHole(file.(*os.File).Name(), offset, length)
}

func (l *valueLogs) close() {
	for _, file := range l.files {
		_ = file.Close()
	}
}
