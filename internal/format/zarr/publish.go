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

	"golang.org/x/sync/errgroup"

	"outcore/internal/base/host"
	"outcore/internal/format"
)

func (writer) Publish(ctx context.Context, drafts []format.Draft) error {
	for rest := asDrafts(drafts); len(rest) > 0; {
		first := rest[0]
		elsewhere := func(d draft) bool {
			return d.Path != first.Path && (!d.inGroup() || !first.inGroup() || d.Zarr.Group != first.Zarr.Group)
		}
		if err := publishTogether(ctx, slices.DeleteFunc(slices.Clone(rest), elsewhere)); err != nil {
			return err
		}
		rest = slices.DeleteFunc(rest, func(d draft) bool { return !elsewhere(d) })
	}
	return nil
}

// publishTogether publishes the drafts under one group, or one that is in none. The variables come first, and the last
// draft keeps its temporary folder until all is done. So a publication that is repeated finds what is left to do.
func publishTogether(ctx context.Context, drafts []draft) error {
	last := drafts[len(drafts)-1]
	unlock, err := last.lockGroup(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	descriptions, variables, err := nameWaiting(ctx, drafts)
	if err != nil {
		return err
	}
	groups := wholeGroups(drafts)
	if !last.Remote() && !last.hasTemporary() {
		groups, variables = nil, nil
	}
	consolidated, err := last.beginDataset(ctx, groups)
	for i := 0; i < len(variables) && err == nil; i++ {
		err = last.putVariable(ctx, variables[i])
	}
	if err != nil {
		return err
	}
	publications, running := errgroup.WithContext(ctx)
	if publications.SetLimit(1); !slices.ContainsFunc(drafts, func(d draft) bool { return d.Zarr == nil || !d.Zarr.EveryKey }) {
		publications.SetLimit(16) // none has consolidated metadata to edit, or a group to make
	}
	for _, d := range drafts {
		publications.Go(func() error { return d.publish(running, descriptions[d.Path], d.Path != last.Path) })
	}
	if err := publications.Wait(); err != nil {
		return err
	}
	for _, d := range drafts {
		if d.Group != nil && groups != nil && !slices.Contains(consolidated, d.Group.Path) {
			consolidated = append(consolidated, d.Group.Path)
		}
	}
	for _, group := range consolidated {
		if err := last.consolidate(ctx, group); err != nil {
			return err
		}
	}
	if last.Remote() {
		return nil
	}
	return os.RemoveAll(last.Temporary())
}

// nameWaiting returns the description of each draft that is yet to be published, by its path, and their variables.
func nameWaiting(ctx context.Context, drafts []draft) (descriptions map[string]format.Description, variables []placed, err error) {
	var waiting []draft
	for _, d := range drafts {
		if _, pending, err := d.pending(ctx); err != nil {
			return nil, nil, fmt.Errorf("writing %s: %w", d.Path, err)
		} else if pending != nil {
			d.Shape, d.Description = pending.shape, pending.Description
			waiting = append(waiting, d)
		}
	}
	names, descriptions := newNamer(waiting), map[string]format.Description{}
	for _, d := range waiting {
		if descriptions[d.Path], err = names.name(ctx, d); err != nil {
			return nil, nil, fmt.Errorf("writing %s: %w", d.Path, err)
		}
	}
	err = names.loose(ctx, waiting)
	return descriptions, names.variables, err
}

// publish gives the draft its name, if it has not got it, and may then remove a temporary folder.
func (d draft) publish(ctx context.Context, description format.Description, tidy bool) (err error) {
	if err = ctx.Err(); err != nil {
		return err
	} else if d.Remote() {
		err = d.publishRemote(ctx, description)
	} else if err = d.publishLocal(ctx, description); err == nil && tidy {
		err = os.RemoveAll(d.Temporary())
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", d.Path, err)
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
func (d draft) publishLocal(ctx context.Context, description format.Description) error {
	_, pending, err := d.pending(ctx)
	if err != nil {
		return err
	}
	if pending != nil {
		for name, document := range d.described(pending.document, pending.dtype, description) {
			err = errors.Join(err, d.putMetadata(ctx, d.folder(), name, document))
		}
		if err != nil {
			return err
		} else if err := d.makeGroups(ctx); err != nil {
			return err
		} else if err := d.withdraw(ctx); err != nil {
			return err
		} else if err := replaceFolder(d.folder(), d.Target()); err != nil {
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
	return nil
}

// abandonLocal leaves the destination as it is now, with nothing beside it.
func (d draft) abandonLocal(ctx context.Context) error {
	if err := d.finishLocal(ctx, false); err != nil {
		return err
	}
	return os.RemoveAll(d.Temporary())
}

// Discard also mends what a publication that failed has left.
func (writer) Discard(ctx context.Context, of format.Draft) error {
	d := draft{Draft: of}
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
		return d.abandonLocal(ctx)
	}
	unlock, err := host.LockFolder(ctx, d.Zarr.Group)
	if errors.Is(err, fs.ErrNotExist) {
		return os.RemoveAll(d.Temporary())
	} else if err != nil {
		return err
	}
	defer unlock()
	return d.abandonLocal(ctx)
}
