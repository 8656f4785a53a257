package kv

import (
	"context"
	"errors"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"outcore/internal/base/host"
)

// Folder keeps each record as the file KIND/ID.json. A write is synced and then renamed into place, under a lock on
// the folder. A revision is a hash of the contents.
type Folder string

func (f Folder) path(kind, id string) string { return filepath.Join(string(f), kind, id+".json") }

func revisionOf(value []byte) Revision {
	hash := fnv.New64a()
	hash.Write(value)
	return Revision(hash.Sum64()>>1 | 1)
}

// Get returns a record.
func (f Folder) Get(_ context.Context, kind, id string) ([]byte, Revision, error) {
	value, err := os.ReadFile(f.path(kind, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, Absent, ErrMissing
	}
	return value, revisionOf(value), err
}

// change calls do with the folder locked, if the record is at a revision.
func (f Folder) change(ctx context.Context, kind, id string, at Revision, do func() error) error {
	if err := host.MakeFolder(filepath.Join(string(f), kind)); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(string(f), "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if _, now, err := f.Get(ctx, kind, id); at != Any && now != at {
		if err == nil || errors.Is(err, ErrMissing) {
			err = ErrConflict
		}
		return err
	}
	reserve := Reserve{Path: filepath.Join(string(f), "reserve"), Bytes: 4 << 20, Step: 64 << 10}
	for {
		if err := do(); !errors.Is(err, syscall.ENOSPC) || !reserve.Spend() {
			reserve.Fill()
			return err
		}
	}
}

// Put writes a record.
func (f Folder) Put(ctx context.Context, kind, id string, value []byte, at Revision) (Revision, error) {
	return revisionOf(value), f.change(ctx, kind, id, at, func() error {
		// One name serves every write, so a kill leaves nothing that the next write does not clear away.
		return host.WriteWhole(f.path(kind, id), filepath.Join(string(f), "next"), value)
	})
}

// Delete removes a record.
func (f Folder) Delete(ctx context.Context, kind, id string, at Revision) error {
	return f.change(ctx, kind, id, at, func() error {
		if err := os.Remove(f.path(kind, id)); err != nil {
			return host.IgnoreMissing(err)
		}
		return host.Sync(filepath.Join(string(f), kind))
	})
}

// List returns the IDs of a kind.
func (f Folder) List(_ context.Context, kind string) (ids []string, err error) {
	names, err := host.List(filepath.Join(string(f), kind))
	for _, name := range names {
		if id, ok := strings.CutSuffix(name, ".json"); ok && !strings.HasPrefix(id, ".") {
			ids = append(ids, id)
		}
	}
	return ids, err
}
