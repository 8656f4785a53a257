package format

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/base/paged"
	"outcore/internal/exec/strided"
)

// Target returns the file that writing replaces: the path, or what it is a link to.
func (a Address) Target() string {
	if path, err := filepath.EvalSymlinks(a.Path); err == nil {
		return path
	}
	return a.Path
}

// Temporary returns the hidden name, beside the destination, under which it is written.
func (d Draft) Temporary() string {
	name := fmt.Sprintf(".outcore-%s-%08x.partial", d.Job, paged.Checksum(0, []byte(filepath.Base(d.Path))))
	return filepath.Join(filepath.Dir(d.Target()), name)
}

// Writable reports whether a destination's format and place can be written, and settles how.
func (a *Address) Writable(ctx context.Context) error {
	c, err := a.codec()
	if err != nil {
		return err
	}
	path := a.Target()
	info, err := os.Stat(path)
	switch {
	case a.Chunked():
		err = a.checkZarrPlace(ctx)
	case c.frame == nil:
		err = errors.New("this format can be read but not written")
	case a.Remote():
		err = errors.New("only .zarr can be written to S3")
	case err == nil && !info.Mode().IsRegular():
		err = errors.New("it exists and is not a regular file")
	case err == nil:
		err = unix.Access(path, unix.W_OK)
	default:
		err = host.IgnoreMissing(err)
	}
	if err == nil && !a.Remote() {
		if err = unix.Access(filepath.Dir(path), unix.W_OK|unix.X_OK); err != nil {
			err = fmt.Errorf("its folder: %w", err)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", a.Path, err)
	}
	return nil
}

func (d Draft) frame() (header, footer []byte, err error) {
	c, err := d.codec()
	if err == nil && !d.Chunked() {
		header, footer, err = c.frame(d)
	}
	if err != nil {
		err = fmt.Errorf("cannot write %s: %w", d.Address, err)
	}
	return header, footer, err
}

// Check reports whether the format can hold the tensor.
func (d Draft) Check() error {
	_, _, err := d.frame()
	return err
}

// Create opens the temporary file, and makes it if this is its first writer.
func (d Draft) Create(ctx context.Context) (Sink, error) {
	if d.Chunked() {
		return d.createZarr(ctx)
	}
	header, footer, err := d.frame()
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o666)
	if replaced, err := os.Stat(d.Path); err == nil {
		mode = replaced.Mode().Perm()
	}
	file, err := os.OpenFile(d.Temporary(), os.O_WRONLY|os.O_CREATE, mode)
	if err != nil {
		return nil, err
	}
	s := &denseSink{file: file, places: strided.Dense(nil, d.DType.Size(), d.Shape), written: make(chan [2]int64, 64)}
	s.places.Offset = int64(len(header))
	end := s.places.Offset + d.Shape.Size()*d.DType.Size()
	if err = host.Reserve(file, 0, end+int64(len(footer))); err == nil {
		_, err = file.WriteAt(header, 0)
	}
	if err == nil {
		_, err = file.WriteAt(footer, end)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s.flusher.Go(func() {
		for extent := range s.written {
			host.StartWriteback(file, extent[0], extent[1]-extent[0])
		}
	})
	return s, nil
}

// Started reports whether the temporary file exists.
func (d Draft) Started(ctx context.Context) bool {
	if d.Chunked() {
		_, metadata, err := d.pendingZarr(ctx)
		return err == nil && metadata != nil
	}
	_, err := os.Stat(d.Temporary())
	return err == nil
}

// Publish gives the synced temporary file the destination's name. If there is none, that has been done.
func (d Draft) Publish(ctx context.Context) error {
	if d.Chunked() {
		return d.publishZarr(ctx)
	}
	return host.IgnoreMissing(host.Rename(d.Temporary(), d.Target()))
}

// Discard deletes the temporary file.
func (d Draft) Discard(ctx context.Context) error {
	if d.Remote() {
		return d.discardRemoteZarr(context.WithoutCancel(ctx))
	}
	return os.RemoveAll(d.Temporary())
}

// denseSink writes elements in C order, and has the disk start on them while the next are computed.
type denseSink struct {
	file    *os.File
	places  strided.Array
	written chan [2]int64
	flusher sync.WaitGroup
	// turn is held while a tile is written. The kernel lets one thread at a time write to a file, and threads that take
	// turns by the row spend their time waking each other.
	turn sync.Mutex
}

func (s *denseSink) Write(_ context.Context, box chunk.Region, tile strided.Array, _ []byte) error {
	places := s.places.Box(box)
	s.turn.Lock()
	err := strided.Write(s.file, places, tile)
	if s.turn.Unlock(); err != nil {
		return err
	}
	// A tile of short rows shares its pages with its neighbours, so the last in a band sends the whole band.
	low, high := places.Extent()
	if high-low > tile.Len()*tile.Size {
		for axis := 1; axis < len(box); axis++ {
			if box[axis].Last() < s.places.Axes[axis].Len-1 {
				return nil
			}
		}
		low, high = s.places.Box(box[:1]).Extent()
	}
	select {
	case s.written <- [2]int64{low, high}:
	default: // the disk has enough to do
	}
	return nil
}

func (s *denseSink) Sync() error { return s.file.Sync() }

func (s *denseSink) Close() error {
	close(s.written)
	s.flusher.Wait()
	return s.file.Close()
}
