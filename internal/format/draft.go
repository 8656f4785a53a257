package format

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"outcore/internal/base/host"
	"outcore/internal/base/paged"
	"outcore/internal/format/objects"
)

// FolderWriter writes a format that keeps a tensor as many files or objects. Its methods do what those of Address and
// Draft, and the functions, of the same names do.
type FolderWriter interface {
	Writable(ctx context.Context, a *Address) error
	WritableKeys(ctx context.Context, a Address, keys []string) ([]Address, error)
	Check(ctx context.Context, drafts []Draft) (warnings []string, err error)
	Create(ctx context.Context, d Draft) (Sink, error)
	Started(ctx context.Context, d Draft) bool
	Publish(ctx context.Context, drafts []Draft) error
	Discard(ctx context.Context, d Draft) error
}

// folderWriter returns nil for a format of single files.
func (a Address) folderWriter() FolderWriter { return codecs[a.ending()].Folder }

// Target returns the file that writing replaces: the path, or what it is a link to.
func (a Address) Target() string {
	if path, err := filepath.EvalSymlinks(a.Path); err == nil {
		return path
	}
	return a.Path
}

// Clashes reports whether writing one destination would undo the writing of another.
func (a Address) Clashes(b Address) bool {
	resolve := func(a Address) string {
		if a.Remote() {
			return a.Path + "/"
		}
		existing := NearestExisting(a.Path)
		return filepath.Join(Address{Path: existing}.Target(), a.Path[len(existing):]) + "/"
	}
	p, q := resolve(a), resolve(b)
	if p == q && a.Merges() && b.Merges() {
		return a.Key == b.Key
	}
	return strings.HasPrefix(p, q) || strings.HasPrefix(q, p)
}

// Temporary returns the hidden name, near the destination, under which it is written.
func (d Draft) Temporary() string {
	name := fmt.Sprintf(".outcore-%s-%08x", d.Job, paged.Checksum(0, []byte(filepath.Base(d.Path))))
	if d.Ordinal > 0 {
		name += fmt.Sprint("-", d.Ordinal)
	}
	folder := filepath.Dir(d.Target())
	if d.Zarr != nil && d.Zarr.Staging != "" {
		folder = d.Zarr.Staging
	} else if d.Staging != "" {
		folder = d.Staging
	}
	return filepath.Join(folder, name+".partial")
}

// Writable reports whether a destination's format and place can be written, and settles how.
func (a *Address) Writable(ctx context.Context) error {
	c, err := a.codec()
	if err != nil {
		return err
	}
	info, err := os.Stat(a.Target())
	switch {
	case objects.IsURL(a.Path):
		err = objects.ErrReadOnly
	case c.Folder != nil:
		err = c.Folder.Writable(ctx, a)
	case c.Frame == nil:
		err = errors.New("this format can be read but not written")
	case a.Uploads():
		err = a.checkUpload(ctx)
	case err == nil && !info.Mode().IsRegular():
		err = errors.New("it exists and is not a regular file")
	case err == nil:
		err = unix.Access(a.Target(), unix.W_OK)
	default:
		err = host.IgnoreMissing(err)
	}
	if err == nil && !a.Remote() {
		if err = unix.Access(filepath.Dir(Draft{Address: *a}.Temporary()), unix.W_OK|unix.X_OK); err != nil {
			err = fmt.Errorf("its folder: %w", err)
		}
	}
	if err == nil && a.Merges() {
		err = checkMerge(ctx, *a, nil)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", a.Path, err)
	}
	return nil
}

func (d Draft) frame() (header, footer []byte, err error) {
	c, err := d.codec()
	if !utf8.ValidString(d.Key) {
		err = errors.New("the key is not valid UTF-8")
	}
	if err == nil {
		header, footer, err = c.Frame(d)
	}
	if err != nil {
		err = fmt.Errorf("cannot write %s: %w", d.Address, err)
	}
	return header, footer, err
}

// together sorts a job's drafts into those that are checked and published at once: the keys of one file, and the
// tensors of a format that has a FolderWriter.
func together(drafts []Draft) (sets [][]Draft) {
	for _, d := range drafts {
		i := slices.IndexFunc(sets, func(set []Draft) bool {
			if d.folderWriter() != nil {
				return set[0].ending() == d.ending()
			}
			return d.Merges() && set[0].Merges() && d.sameFile(set[0].Address)
		})
		if i < 0 {
			i, sets = len(sets), append(sets, nil)
		}
		sets[i] = append(sets[i], d)
	}
	return sets
}

func (a Address) sameFile(b Address) bool {
	a.Key, b.Key = "", ""
	return a.Clashes(b)
}

// Check reports whether a job's destinations can hold its tensors, beside what stays in them.
func Check(ctx context.Context, drafts []Draft) (warnings []string, err error) {
	for _, set := range together(drafts) {
		if writer := set[0].folderWriter(); writer != nil {
			more, failed := writer.Check(ctx, set)
			warnings, err = append(warnings, more...), errors.Join(err, failed)
		} else {
			err = errors.Join(err, checkFile(ctx, set))
		}
	}
	return warnings, err
}

func checkFile(ctx context.Context, drafts []Draft) error {
	var parts []Keyed
	for _, d := range drafts {
		part, err := d.blank()
		if err != nil {
			return err
		}
		parts = append(parts, part)
	}
	if !drafts[0].Merges() {
		return nil
	}
	if err := checkMerge(ctx, drafts[0].Address, parts); err != nil {
		return fmt.Errorf("cannot write %s: %w", drafts[0].Path, err)
	}
	return nil
}

// Create opens the temporary file, and makes it if this is its first writer.
func (d Draft) Create(ctx context.Context) (Sink, error) {
	if writer := d.folderWriter(); writer != nil {
		return writer.Create(ctx, d)
	}
	return d.createDense()
}

// Started reports whether the temporary file exists.
func (d Draft) Started(ctx context.Context) bool {
	if writer := d.folderWriter(); writer != nil {
		return writer.Started(ctx, d)
	}
	_, err := os.Stat(d.Temporary())
	return err == nil
}

// Publish gives a job's synced temporary files their destinations' names. Where there is none, that has been done, so
// it can be repeated after a kill. An error that is a refusal will not go away by repeating it.
func Publish(ctx context.Context, drafts ...Draft) (err error) {
	for _, set := range together(drafts) {
		if writer := set[0].folderWriter(); writer != nil {
			err = writer.Publish(ctx, set)
		} else {
			err = publishFile(ctx, set)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Discard deletes the temporary file.
func (d Draft) Discard(ctx context.Context) error {
	if writer := d.folderWriter(); writer != nil {
		return writer.Discard(context.WithoutCancel(ctx), d)
	}
	return errors.Join(os.RemoveAll(d.merging()), os.RemoveAll(d.Temporary()))
}

// Check is the function Check for a job's only draft. Other modules reach it through scheduler.Config.
func (d Draft) Check() error {
	_, err := Check(context.Background(), []Draft{d})
	return err
}

// Publish is the function Publish for a job's only draft. Other modules reach it through scheduler.Config.
func (d Draft) Publish(ctx context.Context) error { return Publish(ctx, d) }
