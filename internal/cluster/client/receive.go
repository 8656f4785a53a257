package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec/strided"
	"outcore/store"
)

const (
	// receivedBlockBytes is the size of the blocks of a tensor that arrives in C order.
	receivedBlockBytes = 2 << 20
	// receivedBlocks is how many of them are in memory: one arrives while the others are written.
	receivedBlocks = 3
)

// Receive stores a tensor whose elements arrive in C order, as they arrive. If they break off, it leaves nothing.
func (s *Session) Receive(ctx context.Context, name string, d chunk.DType, shape chunk.Shape, elements io.Reader) (err error) {
	block := strided.Fit(shape, nil, receivedBlockBytes/d.Size())
	m := store.NewManifest(job.NewID(), d, shape, block, block)
	var workers []wire.Worker
	if s.bus != nil {
		workers, err = s.takers(ctx)
	}
	if err == nil {
		err = s.checkArrival(ctx, name, m.Bytes(), workers)
	}
	if err != nil {
		return err
	}
	unpin, err := s.writeVersion(ctx, workers, name, &m, func() error { return s.receiveBlocks(ctx, &m, elements) })
	if err == nil {
		err = s.commit(context.WithoutCancel(ctx), name, m.Version, unpin)
	}
	return cmp.Or(err, s.checkStillLeased(ctx, name))
}

// checkArrival refuses a tensor that has a bad name, or that some workers, or else this store, have no room for.
func (s *Session) checkArrival(ctx context.Context, name string, bytes int64, workers []wire.Worker) error {
	if err := store.CheckName(name); err != nil {
		return fault.Refuse(err)
	}
	var free int64
	for _, w := range workers {
		free += w.FreeDisk
	}
	if disk, err := host.DiskOf(s.Store); len(workers) == 0 && err == nil {
		free = disk.Free
	}
	if bytes > free {
		return fault.Refusef("@%s needs %s, and %s is free: %w", name, Bytes(bytes), Bytes(free), syscall.ENOSPC)
	}
	return s.checkLeases(ctx, []Destination{{Place: "@" + name}})
}

// checkStillLeased deletes a temporary tensor whose lease has ended while it was written.
func (s *Session) checkStillLeased(ctx context.Context, name string) error {
	ctx = context.WithoutCancel(ctx)
	err := s.checkLeases(ctx, []Destination{{Place: "@" + name}})
	if errors.Is(err, ErrNoLease) {
		_ = s.Remove(ctx, []string{name}) // the lease's end may have done so
	}
	return err
}

func (s *Session) receiveBlocks(ctx context.Context, m *store.Manifest, elements io.Reader) error {
	count, room := m.Blocks().Len(), store.BlockRoom(m.Chunk.Size()*m.DType.Size())
	buffers := make(chan []byte, min(count, receivedBlocks))
	release, err := s.service.reserve(ctx, int64(cap(buffers))*room)
	if err != nil {
		return err
	}
	defer release()
	for range cap(buffers) {
		buffers <- make([]byte, room)
	}
	writes, writing := errgroup.WithContext(ctx)
	for n := int64(0); n < count && err == nil && writing.Err() == nil; n++ {
		buffer, shape := <-buffers, m.Blocks().Box(n).Shape()
		var body, length int
		if body, length, err = chunk.FrameBlock(buffer, m.DType, shape); err == nil {
			_, err = io.ReadFull(elements, buffer[body:][:shape.Size()*m.DType.Size()])
		}
		if err == nil {
			writes.Go(func() error {
				defer func() { buffers <- buffer }()
				return s.putBlock(writing, m, n, paged.AppendTrailer(buffer[:length], buffer[:length], body, n))
			})
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = fault.Refusef("the upload is truncated: %v %v needs %d bytes of elements", m.DType, m.Shape, m.Bytes())
	}
	return cmp.Or(err, writes.Wait(), ctx.Err())
}

// spoolMark returns the path of the file in which the upload with an ID is kept.
func (s *Session) spoolMark(id string) string { return filepath.Join(s.ownScratch(), id, "upload") }

// Upload is a file that a client sends, to be stored as a tensor.
type Upload struct {
	Name string
	// Ending gives the file's format, and Key picks one of its tensors.
	Ending, Key string
	Body        io.Reader
	Bytes       int64 // of the body, if that is known
	Chunk       chunk.Shape
	ChunkBytes  int64
}

// ReceiveFile stores a tensor that cannot be cut into blocks as it arrives. It keeps the file on disk meanwhile.
func (s *Session) ReceiveFile(ctx context.Context, u Upload) error {
	if err := s.checkArrival(ctx, u.Name, 2*u.Bytes, nil); err != nil {
		return err
	}
	id := job.NewID()
	unlock, err := s.lock(ctx, id, time.Second)
	if err != nil {
		return err
	}
	defer unlock()
	defer os.RemoveAll(filepath.Dir(s.spoolMark(id)))
	path := filepath.Join(s.spoolMark(id), "body"+u.Ending)
	if err := spool(path, u.Body); err != nil {
		return err
	}
	trusted := *s
	if trusted.Confined, trusted.Scratch = false, filepath.Dir(path); u.Key != "" {
		path += ":" + u.Key
	}
	p, err := trusted.Plan(ctx, Request{
		Program: "x", Sources: map[string]string{"x": path}, Outputs: []Destination{{Place: "@" + u.Name}}, Chunk: u.Chunk, ChunkBytes: u.ChunkBytes,
	})
	if err != nil {
		return fault.Refuse(renamed{err, path, "the upload"})
	}
	if err := trusted.importFile(ctx, p, p.Spec.Inputs["x"], p.Spec.Outputs[0]); err != nil {
		return renamed{err, path, "the upload"}
	}
	return s.checkStillLeased(ctx, u.Name)
}

func spool(path string, body io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	const bufferBytes = 128 << 10
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, body, make([]byte, bufferBytes))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = fault.Refuse(fmt.Errorf("the upload is truncated: %w", err))
	}
	return errors.Join(err, file.Close())
}

// renamed is an error that calls a temporary file what its client knows it as.
type renamed struct {
	err        error
	path, name string
}

func (r renamed) Error() string { return strings.ReplaceAll(r.err.Error(), r.path, r.name) }
func (r renamed) Unwrap() error { return r.err }
