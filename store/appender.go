package store

import (
	"errors"
	"io"
	"os"

	"outcore/internal/base/direct"
	"outcore/internal/base/host"
)

const (
	// stretchBytes is the unit of direct writes, a multiple of any page size.
	stretchBytes = 64 << 10
	// reserveBytes is the most disk that is allocated ahead of direct writes. Each allocation waits for those under way.
	reserveBytes = 64 << 20
	// writebackBytes is the largest piece in which the page cache keeps a file.
	writebackBytes = 2 << 20
)

// appender writes a new value log from its start to its end. It is not safe for concurrent use.
type appender struct {
	file     *os.File
	end      int64
	reserved int64 // the length of the file
	expected int64 // about the length that the log will reach

	direct *direct.Writer // or nil
	// tail is the end of the log, which is too short to be written directly, and waiting is what is to be done after it is.
	tail    []byte
	waiting []func() error
}

// newAppender creates an empty log. One of a large tensor bypasses the page cache.
func newAppender(path string, expected int64, large bool) (*appender, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return nil, err
	}
	a := &appender{file: file, expected: expected}
	if large {
		a.direct = direct.Open(file)
	}
	if err := a.append(make([]byte, logHeaderBytes)); err != nil {
		return nil, errors.Join(err, a.close())
	}
	return a, nil
}

// append adds some parts to the log: all of them, or if it fails, none that counts.
func (a *appender) append(parts ...[]byte) error {
	if a.direct == nil {
		return a.appendCached(parts)
	}
	var length int64
	for _, part := range parts {
		length += int64(len(part))
	}
	err := a.reserve(a.end + length)
	for i := 0; i < len(parts) && err == nil; i++ {
		err = a.appendDirect(parts[i]) // after a failure, so does every later write
	}
	return err
}

func (a *appender) appendCached(parts [][]byte) error {
	end := a.end
	for _, part := range parts {
		if _, err := a.file.WriteAt(part, end); err != nil {
			return err
		}
		end += int64(len(part))
	}
	if whole := end &^ (writebackBytes - 1); whole > a.end { // not the pages that the next entry will share
		host.StartWriteback(a.file, 0, whole)
	}
	a.end = end
	return nil
}

// reserve gives disk to the log up to an offset, and to more of it if there is room.
func (a *appender) reserve(end int64) (err error) {
	if end <= a.reserved {
		return nil
	}
	ahead := min(max(a.expected-end, 0), reserveBytes)
	if checkRoom(a.file.Name(), end+ahead-a.reserved) == nil {
		end += ahead
	}
	if err = host.Reserve(a.file, a.reserved, end-a.reserved); err == nil {
		a.reserved = end
	}
	return err
}

// unreserved returns how much more disk the log takes if it grows by some bytes.
func (a *appender) unreserved(bytes int64) int64 { return min(max(a.end+bytes-a.reserved, 0), bytes) }

func (a *appender) appendDirect(p []byte) (err error) {
	for len(p) > 0 && err == nil {
		n := len(p) / stretchBytes * stretchBytes
		if len(a.tail) == 0 && n > 0 {
			_, err = a.direct.WriteAt(p[:n], a.end)
		} else {
			n = min(len(p), stretchBytes-len(a.tail))
			a.tail = append(a.tail, p[:n]...)
		}
		if p, a.end = p[n:], a.end+int64(n); len(a.tail) == stretchBytes {
			err = a.writeTail(a.direct)
			a.tail = a.tail[:0]
		}
	}
	return err
}

func (a *appender) writeTail(to io.WriterAt) error {
	_, err := to.WriteAt(a.tail, a.end-int64(len(a.tail)))
	for i := 0; i < len(a.waiting) && err == nil; i++ {
		err = a.direct.After(a.waiting[i])
	}
	a.waiting = nil
	return err
}

// after calls do once all that has been appended would outlive this process, unless a write fails.
func (a *appender) after(do func() error) error {
	switch {
	case a.direct == nil:
		return do()
	case len(a.tail) == 0:
		return a.direct.After(do)
	}
	a.waiting = append(a.waiting, do)
	return nil
}

// flush waits for all that has been appended. The tail goes through the page cache, and is written again when it is full.
func (a *appender) flush() error {
	if a.direct == nil {
		return nil
	} else if err := a.direct.Flush(); err != nil {
		return err
	}
	return a.writeTail(a.file)
}

// close completes the log, and leaves syncing it to Blocks.Seal.
func (a *appender) close() error {
	err := a.flush()
	if a.direct != nil {
		err = errors.Join(err, a.direct.Close())
	}
	return errors.Join(err, a.file.Truncate(a.end), a.file.Close())
}
