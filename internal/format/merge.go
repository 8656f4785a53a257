package format

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/exec/strided"
)

// A tensor that is written under a key of a file is first written as a file of its own. Publishing merges the job's
// tensors with what the destination holds by then, into another temporary file, and renames that.

// Keyed is a file of one tensor, which is to go under a key of another.
type Keyed struct {
	Key  string
	File *File
	// Attributes are for the whole file, in a format that has a place for them.
	Attributes Attributes
}

// Merges reports whether writing the destination keeps the other tensors in its file.
func (a Address) Merges() bool { return a.Key != "" && codecs[a.ending()].Merge != nil }

func (d Draft) merging() string { return d.Temporary() + ".merged" }

// openOld opens what is at a destination, and returns nil if that is nothing or an empty file.
func openOld(ctx context.Context, a Address) (*File, error) {
	old, err := openFile(ctx, Address{Path: a.Target()})
	if err != nil {
		return nil, host.IgnoreMissing(err)
	} else if old.Size == 0 {
		return nil, old.Close()
	}
	return old, nil
}

// planMerge is the format's merge, with a panic on bad input turned into an error.
func planMerge(a Address, old *File, parts []Keyed) (write func(io.Writer) error, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is malformed: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%w; to replace the whole file, leave out the :KEY", err)
		}
	}()
	return codecs[a.ending()].Merge(old, parts)
}

func checkMerge(ctx context.Context, a Address, parts []Keyed) error {
	old, err := openOld(ctx, a)
	if old != nil {
		defer old.Close()
	}
	if err == nil && (old != nil || len(parts) > 1) {
		_, err = planMerge(a, old, parts)
	}
	return err
}

// blank stands for a draft that has not been written: its elements read as zeros.
func (d Draft) blank() (Keyed, error) {
	header, footer, err := d.frame()
	b := blank{header, footer, int64(len(header)) + d.Shape.Size()*d.DType.Size()}
	return Keyed{Key: d.Key, File: &File{ReaderAt: b, Size: b.footerAt + int64(len(footer))}}, err
}

type blank struct {
	header, footer []byte
	footerAt       int64
}

func (b blank) ReadAt(p []byte, offset int64) (int, error) {
	clear(p)
	copy(p, b.header[min(offset, int64(len(b.header))):])
	if skip := b.footerAt - offset; skip < int64(len(p)) {
		copy(p[max(skip, 0):], b.footer[min(max(-skip, 0), int64(len(b.footer))):])
	}
	return len(p), nil
}

// publishFile publishes the drafts for one file: the only one, or those for its keys. Publishing one twice does no harm.
func publishFile(ctx context.Context, drafts []Draft) error {
	a := drafts[0].Address
	if a.Merges() && !a.Remote() {
		unlock, err := host.LockFolder(ctx, filepath.Dir(a.Target())) // another job may be adding keys of its own
		if err != nil {
			return err
		}
		defer unlock()
	}
	var parts []Keyed
	var waiting []Draft
	for _, d := range drafts {
		part, err := openFile(ctx, Address{Path: d.Temporary(), sparing: len(parts) >= openFiles})
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		defer part.Close()
		if parts, waiting = append(parts, Keyed{Key: d.Key, File: part}), append(waiting, d); d.Group != nil {
			parts[len(parts)-1].Attributes = d.Group.Attributes[""]
		}
	}
	if len(waiting) == 0 {
		return nil
	}
	finished, err := waiting[0].finish(ctx, parts)
	if err == nil {
		err = a.replaceWith(ctx, finished)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", a.Path, errors.Join(err, os.RemoveAll(waiting[0].merging())))
	}
	for _, d := range waiting {
		err = errors.Join(err, d.Discard(ctx))
	}
	return err
}

// finish returns the path of the local file that is to become the destination: the draft itself, or a new one.
func (d Draft) finish(ctx context.Context, parts []Keyed) (path string, err error) {
	var old *File
	if d.Merges() {
		if old, err = openOld(ctx, d.Address); err != nil {
			return "", err
		}
	}
	var write func(io.Writer) error
	if old != nil {
		defer old.Close()
	}
	if old != nil || len(parts) > 1 || parts[0].Attributes != nil {
		write, err = planMerge(d.Address, old, parts)
	} else if convert := codecs[d.ending()].Convert; convert != nil {
		write, err = convert(parts[0])
	}
	if _, reading := errors.AsType[*fs.PathError](err); err != nil && !reading && ctx.Err() == nil {
		return "", fault.Refuse(err)
	} else if err != nil || write == nil {
		return d.Temporary(), err
	}
	return d.merging(), writeMerged(ctx, d.merging(), d.Target(), write)
}

// Converts reports whether publishing will write the tensor a second time, even if it is the only one in its file.
func (d Draft) Converts() bool {
	convert := codecs[d.ending()].Convert
	if convert == nil {
		return false
	}
	part, err := d.blank()
	if err != nil {
		return false
	}
	write, _ := convert(part) // Check reports the errors
	return write != nil
}

func writeMerged(ctx context.Context, temporary, target string, write func(io.Writer) error) (err error) {
	defer fault.Contain(&err)
	out, err := os.Create(temporary)
	if err != nil {
		return err
	}
	defer out.Close()
	if replaced, err := os.Stat(target); err == nil {
		_ = out.Chmod(replaced.Mode().Perm()) // some filesystems have no modes
	}
	buffer := bufio.NewWriterSize(&appender{ctx: ctx, file: out}, strided.BounceBytes)
	if err := write(buffer); err != nil {
		return err
	}
	return errors.Join(buffer.Flush(), out.Sync())
}

// appender writes a file in order until a context ends, and has the disk start on what it has written.
type appender struct {
	ctx     context.Context
	file    *os.File
	written int64
}

func (a *appender) Write(p []byte) (int, error) {
	n, err := a.file.Write(p)
	host.StartWriteback(a.file, a.written, int64(n))
	a.written += int64(n)
	return n, errors.Join(err, a.ctx.Err())
}

var copyBuffers = sync.Pool{New: func() any { return new([strided.BounceBytes]byte) }}

// CopyTo writes a range of the file.
func (f *File) CopyTo(out io.Writer, offset, length int64) error {
	buffer := copyBuffers.Get().(*[strided.BounceBytes]byte)
	defer copyBuffers.Put(buffer)
	copied, err := io.CopyBuffer(out, io.NewSectionReader(f, offset, length), buffer[:])
	if err == nil && copied < length {
		return io.ErrUnexpectedEOF
	}
	return err
}
