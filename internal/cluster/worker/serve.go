package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"outcore/internal/base/paged"
	"outcore/internal/cluster/execute"
	"outcore/internal/cluster/peer"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
	"outcore/store"
)

// Slots returns the memory in which the worker runs tasks, for other work of its process to take turns in.
func (w *Worker) Slots() execute.Slots { return w.slots }

// Put stores a block, and at the same time its durable copy if it is to have one.
func (w *Worker) Put(ctx context.Context, m *store.Manifest, n int64, block []byte) error {
	if !m.Durable || w.Tensors.Durable == nil {
		return w.Tensors.Local.Put(m, n, block)
	}
	copied := make(chan error)
	go func() { copied <- w.Tensors.Durable.Put(ctx, m.Version, n, block) }()
	return errors.Join(w.Tensors.Local.Put(m, n, block), <-copied)
}

func (w *Worker) manifest(ctx context.Context, version string) (*store.Manifest, error) {
	if !store.IsVersion(version) {
		return nil, errors.New("malformed request: that is no version")
	}
	if m := w.lastServed.Load(); m != nil && m.Version == version {
		return m, nil
	}
	m, err := w.Records.Catalog.Manifest(ctx, version)
	if err == nil {
		w.lastServed.Store(m)
	}
	return m, err
}

// ReadParts implements peer.Holder.
func (w *Worker) ReadParts(ctx context.Context, set peer.Set) (func(exec.Part, []byte) error, error) {
	if set.Job == "" {
		m, err := w.manifest(ctx, set.Version)
		return func(p exec.Part, bounce []byte) error { return w.Tensors.ReadHere(ctx, m, p, bounce) }, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	j := w.jobs[set.Job]
	if j == nil {
		return nil, &wire.Failure{Message: "it has not taken the job up", Unreachable: true}
	}
	return func(p exec.Part, bounce []byte) error { return j.readPiece(ctx, set.Stage, p, bounce) }, nil
}

// Receive implements peer.Holder. The block takes a slot, as a task would.
func (w *Worker) Receive(ctx context.Context, m *store.Manifest, n, size int64, body io.Reader) error {
	if size > store.BlockRoom(int64(w.Budget.Task)/6) {
		return fmt.Errorf("a block of %d bytes is too large for this worker's memory", size)
	}
	if _, err := w.manifest(ctx, m.Version); err == nil {
		return errors.New("that version is complete, and cannot change")
	}
	return w.slots.Use(ctx, func(slot *execute.Slot) error {
		block := slot.Memory[:size]
		if _, err := io.ReadFull(body, block); err != nil {
			return err
		}
		reader, err := paged.Open(bytes.NewReader(block), size, n)
		if err == nil {
			err = reader.Verify(slot.Bounce)
		}
		if err != nil {
			return fmt.Errorf("receiving block %d: %w", n, err)
		}
		return w.Put(ctx, m, n, block)
	})
}

// Verify implements peer.Holder.
func (w *Worker) Verify(ctx context.Context, version string, n int64) (remark string, err error) {
	m, err := w.manifest(ctx, version)
	if err != nil {
		return "", err
	} else if n < 0 || n >= m.Blocks().Len() {
		return "", errors.New("malformed request: there is no such block")
	}
	return w.Tensors.Verify(ctx, m, n)
}
