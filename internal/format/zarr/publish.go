package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"outcore/internal/base/host"
	"outcore/internal/format"
)

func (writer) Publish(ctx context.Context, drafts []format.Draft) error {
	var waiting []draft
	for _, d := range asDrafts(drafts) {
		if _, pending, err := d.pending(ctx); err != nil {
			return fmt.Errorf("writing %s: %w", d.Path, err)
		} else if pending != nil {
			waiting = append(waiting, d)
		}
	}
	var names *namer
	held, unlock := "", func() {}
	defer func() { unlock() }()
	for _, d := range asDrafts(drafts) {
		var err error
		if names == nil || d.inGroup() && d.Zarr.Group != held {
			unlock()
			if unlock, err = d.lockGroup(ctx); err != nil {
				return err
			}
			// What was known of the group may have changed while it was not locked.
			if names, held = newNamer(waiting), ""; d.inGroup() {
				held = d.Zarr.Group
			}
		}
		if d.Remote() {
			err = d.publishRemote(ctx, names)
		} else {
			err = d.publishLocal(ctx, names)
		}
		if err != nil {
			return fmt.Errorf("writing %s: %w", d.Path, err)
		}
		waiting = slices.DeleteFunc(waiting, func(other draft) bool { return other.Path == d.Path })
	}
	return nil
}

// lockGroup keeps other jobs from publishing in a local group. It makes the group's folder if the draft needs it.
func (d draft) lockGroup(ctx context.Context) (unlock func(), err error) {
	if !d.inGroup() || d.Remote() || !d.hasTemporary() {
		return func() {}, nil
	}
	if err = host.MakeFolder(d.Zarr.Group); err == nil {
		unlock, err = host.LockFolder(ctx, d.Zarr.Group)
	}
	if err != nil {
		return func() {}, err
	}
	return unlock, nil
}

func (d draft) hasTemporary() bool {
	_, err := os.Stat(d.Temporary())
	return !errors.Is(err, fs.ErrNotExist)
}

// publishLocal exchanges the folders. The pending metadata moves with the new one, and so says whether that is done.
func (d draft) publishLocal(ctx context.Context, names *namer) error {
	_, pending, err := d.pending(ctx)
	if err != nil {
		return err
	}
	if pending != nil {
		documents, err := d.documents(ctx, pending, names)
		for name, document := range documents {
			err = errors.Join(err, d.putMetadata(ctx, d.folder(), name, document))
		}
		if err != nil {
			return err
		} else if err := d.makeGroups(ctx); err != nil {
			return err
		} else if err := d.withdraw(ctx); err != nil {
			return err
		}
		if err = host.Rename(d.folder(), d.Target()); errors.Is(err, fs.ErrExist) {
			err = errors.Join(host.Exchange(d.folder(), d.Target()), host.Sync(filepath.Dir(d.Target())))
		}
		if err != nil {
			return err
		}
	}
	return d.finishLocal(ctx, true)
}

func (d draft) finishLocal(ctx context.Context, published bool) error {
	if d.hasTemporary() {
		if err := d.announce(ctx, published); err != nil {
			return err
		}
	}
	if err := os.Remove(filepath.Join(d.Target(), d.pendingName())); host.IgnoreMissing(err) != nil && !errors.Is(err, syscall.ENOTDIR) {
		return err
	}
	return os.RemoveAll(d.Temporary())
}

// Discard also mends what a publication that failed has left.
func (writer) Discard(ctx context.Context, of format.Draft) error {
	d := draft{of}
	if d.Remote() {
		return d.discardRemote(ctx)
	} else if !d.hasTemporary() {
		return nil
	}
	// Publishing starts by writing the array's own metadata, and by then the old array may have taken the draft's place.
	_, pending, _ := d.pending(ctx) // if it cannot be read, the group is looked at
	_, err := os.Stat(filepath.Join(d.folder(), d.documentName()))
	if pending != nil && errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(d.Temporary())
	} else if !d.inGroup() {
		return d.finishLocal(ctx, false)
	}
	unlock, err := host.LockFolder(ctx, d.Zarr.Group)
	if errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(d.Temporary())
	} else if err != nil {
		return err
	}
	defer unlock()
	return d.finishLocal(ctx, false)
}
