package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"outcore/internal/base/host"
)

// This file has all that the store knows of badger's value logs beyond badger's API: their names, their layout, and
// that values are handed out from a mapping of them. The memory budget and the survival of a full disk need it.
// valuelog_test.go checks each of these facts against the badger that is linked.

const (
	// valueThreshold is below the size of any block, so that every value is in a value log, which is a shared mapping
	// of a file. Only that makes it safe to evict a value's pages.
	valueThreshold = 64
	// maxLogBytes is large because each log holds descriptors, and because badger waits for the disk when one is full.
	maxLogBytes = 2<<30 - 1
	// logHeaderBytes is the length of an empty value log. Without encryption, all of it may be zero.
	logHeaderBytes = 20
	// entryOverhead is more than a log's header and all of an entry but its value.
	entryOverhead = 64
	// faultAround is the most that the kernel maps on either side of a page that is touched.
	faultAround = 2 << 20
)

func logPath(folder string, id int) string {
	return filepath.Join(folder, fmt.Sprintf("%06d.vlog", id))
}

// newestLog returns the number of a folder's last value log, or 0.
func newestLog(folder string) (id int, err error) {
	names, err := host.List(folder)
	for _, name := range names {
		if strings.HasSuffix(name, ".vlog") {
			_, err = fmt.Sscanf(name, "%d.vlog", &id)
		}
	}
	return id, err
}

// endNewestLog cuts the unused space off a folder's newest log, and starts an empty one. Badger would otherwise find
// its end by reading it through its mapping, which makes up to 2 GiB resident.
func endNewestLog(folder string) error {
	id, err := newestLog(folder)
	if err != nil || id == 0 {
		return err
	}
	log, err := os.OpenFile(logPath(folder, id), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	if end, found, err := endOfEntries(log); err != nil {
		return err
	} else if found {
		if err := log.Truncate(end); err != nil {
			return err
		}
	}
	return os.WriteFile(logPath(folder, id+1), make([]byte, logHeaderBytes), 0o666)
}

// endOfEntries returns where a log's unused space begins, if it has any. A last entry that is torn may count as
// whole, as no key leads to it.
func endOfEntries(log io.ReaderAt) (end int64, found bool, err error) {
	for end = logHeaderBytes; ; {
		// Two bytes of flags, the lengths of the key and the value, and an expiry of 0; after them those two, and a CRC.
		var header [3 + binary.MaxVarintLen32]byte
		if _, err := log.ReadAt(header[:], end); errors.Is(err, io.EOF) {
			return end, false, nil
		} else if err != nil {
			return 0, false, err
		} else if header[2] == 0 {
			return end, true, nil
		}
		value, width := binary.Uvarint(header[3:])
		end += int64(3+width+1) + int64(header[2]) + int64(value) + 4
	}
}

// valueLogs is the value logs of an open database. It is not safe for concurrent use.
type valueLogs struct {
	folder string
	limit  int64 // the length after which badger starts another log

	mappings map[string][]host.Pages // when reading
	files    map[string]*os.File

	newest   *os.File // when writing
	newestID int
	end      int64 // no less than what badger has written to the newest
}

// mapped returns where badger has mapped the files. The folder's last two names are outcore's own, so no link or odd
// character in the rest of its path matters.
func (l *valueLogs) mapped() map[string][]host.Pages {
	return host.Mappings(filepath.Join(filepath.Base(filepath.Dir(l.folder)), filepath.Base(l.folder)))
}

// reserve gives disk to the place in the newest log that the next value goes to.
func (l *valueLogs) reserve(bytes int64) error {
	if _, err := os.Stat(logPath(l.folder, l.newestID+1)); l.newest == nil || err == nil {
		if l.newestID, err = newestLog(l.folder); err != nil {
			return err
		}
		_ = l.newest.Close()
		path := logPath(l.folder, l.newestID)
		if l.newest, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
			return err
		}
		l.end = 0
		for _, mapping := range l.mapped()[filepath.Base(path)] {
			mapping.PreferHuge()
		}
	}
	from := l.end
	l.end += bytes + entryOverhead
	return host.Reserve(l.newest, from, min(l.end+faultAround, 2*l.limit-1)-from) // badger maps twice a log's limit
}

// written takes a value that badger has just written out of the resident set, and starts it on its way to the disk.
func (l *valueLogs) written(value []byte) {
	if len(value) > valueThreshold {
		host.PagesOf(value).Evict()
	}
	host.StartWriteback(l.newest, 0, l.end&^(faultAround-1)) // not the pages that the next value will share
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
	_ = l.newest.Close()
	for _, file := range l.files {
		_ = file.Close()
	}
}
