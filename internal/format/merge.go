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

// blankFile stands for a draft that has not been written: its elements read as zeros.
func blankFile(header []byte, elements int64, footer []byte) *File {
	b := blank{header, footer, int64(len(header)) + elements}
	return &File{ReaderAt: b, Size: b.footerAt + int64(len(footer))}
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

// publishMerged publishes the drafts for the keys of one file. Merging a tensor twice does no harm.
func publishMerged(ctx context.Context, drafts []Draft) error {
	target := drafts[0].Target()
	unlock, err := host.LockFolder(ctx, filepath.Dir(target)) // another job may be adding keys of its own
	if err != nil {
		return err
	}
	defer unlock()
	var parts []Keyed
	var waiting []Draft
	for _, d := range drafts {
		part, err := openFile(ctx, Address{Path: d.Temporary()})
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		defer part.Close()
		parts, waiting = append(parts, Keyed{d.Key, part}), append(waiting, d)
	}
	if len(waiting) == 0 {
		return nil
	}
	old, err := openOld(ctx, drafts[0].Address)
	if err != nil {
		return err
	} else if old == nil && len(waiting) == 1 {
		return host.Rename(waiting[0].Temporary(), target)
	} else if old != nil {
		defer old.Close()
	}
	write, err := planMerge(drafts[0].Address, old, parts)
	if _, reading := errors.AsType[*fs.PathError](err); err != nil && !reading {
		err = fault.Refuse(err)
	}
	if err == nil {
		err = writeMerged(ctx, waiting[0].merging(), target, write)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", drafts[0].Path, errors.Join(err, os.RemoveAll(waiting[0].merging())))
	}
	for _, d := range waiting {
		err = errors.Join(err, d.Discard(ctx))
	}
	return err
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
	} else if err := errors.Join(buffer.Flush(), out.Sync()); err != nil {
		return err
	}
	return host.Rename(temporary, target)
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

// CopyTo writes a range of the file.
func (f *File) CopyTo(out io.Writer, offset, length int64) error {
	_, err := io.CopyN(out, io.NewSectionReader(f, offset, length), length)
	return err
}
