package zarr

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"outcore/chunk"
	"outcore/internal/base/host"
	"outcore/internal/exec/strided"
	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// The variables that go with a draft, such as its coordinates, are not written by tasks. Whoever publishes it has them
// in memory, and writes each as an array of one chunk.

// placed is a variable, and its path.
type placed struct {
	format.Variable
	path string
	// isThere says that the group has it already.
	isThere bool
}

// readVariable reads all of an array in a group.
func readVariable(ctx context.Context, group, name string) (format.Variable, error) {
	c, err := unlisted(ctx, format.Address{Path: group})
	if err != nil {
		return format.Variable{}, err
	}
	i, found := c.Find(name)
	if !found {
		return format.Variable{}, fs.ErrNotExist
	} else if text, err := c.Text(ctx, i); err != nil {
		return format.Variable{}, err
	} else if text != nil {
		return format.Variable{Shape: text.Shape, Strings: text.Values}, nil
	}
	source, err := c.Open(i)
	if err != nil {
		return format.Variable{}, err
	}
	return format.ReadVariable(ctx, name, source)
}

// sibling returns a draft for another place under the draft's outermost group, which shares its temporary folder.
func (d draft) sibling(place string) draft {
	d.staging, d.Path = d.Temporary(), place
	d.Zarr = &format.ZarrPlace{Version: d.version(), Codec: d.Zarr.Codec, Group: d.Zarr.Group, Member: place[len(d.Zarr.Group)+1:]}
	return d
}

// putVariable writes a variable beside the draft, in the place of any array that is there.
func (d draft) putVariable(ctx context.Context, v placed) (err error) {
	own := d.sibling(v.path)
	if !v.isThere {
		own.BareKeys, own.DType, own.Shape, own.Chunk = false, v.DType, v.Shape, strided.Cover(v.Shape, strided.Ones(len(v.Shape)))
		err = own.writeWhole(ctx, v.Variable)
	}
	if err == nil {
		err = own.announce(ctx, true)
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", v.path, err)
	}
	return nil
}

func (d draft) writeWhole(ctx context.Context, v format.Variable) error {
	if err := d.makeGroups(ctx); err != nil {
		return err
	} else if err := d.withdraw(ctx); err != nil {
		return err
	}
	folder := d.Path
	if !d.Remote() {
		folder = filepath.Join(d.staging, "variable")
	}
	bucket, err := objects.At(folder)
	if err == nil {
		err = bucket.Remove(ctx, "")
	}
	if err != nil {
		return err
	}
	elements, size := v.Elements, max(v.DType.Size(), 1)
	if v.DType == 0 {
		elements = joinVariable(v.Strings)
	}
	if v.Shape.Size() > 0 {
		if err := bucket.Put(ctx, d.keys(len(v.Shape)).first(len(v.Shape)), d.codec().encode(nil, elements, int(size), 0)); err != nil {
			return err
		}
	}
	documents := d.described(objectOf(d.metadata()), v.DType, v.Description)
	for _, name := range []string{zAttrs, d.documentName()} { // the one that makes it an array is last
		if documents[name] != nil && err == nil {
			err = putDocument(ctx, bucket, name, documents[name])
		}
	}
	if err != nil || d.Remote() {
		return err
	}
	return errors.Join(replaceFolder(folder, d.Target()), os.RemoveAll(folder))
}

// replaceFolder gives a folder another's name in one step. What had that name, if anything, then has the first.
func replaceFolder(from, to string) error {
	err := host.Rename(from, to)
	if errors.Is(err, fs.ErrExist) {
		err = errors.Join(host.Exchange(from, to), host.Sync(filepath.Dir(to)))
	}
	return err
}

// beside returns the path of a variable whose name is from a group.
func beside(group, name string) string {
	for part := range strings.SplitSeq(name, "/") {
		if part == ".." {
			group = parentOf(group)
		} else {
			group += "/" + part
		}
	}
	return group
}

// canWrite reports whether a group can hold a variable so that Python opens it.
func canWrite(v format.Variable) bool {
	name := path.Base(v.Name)
	return v.Valid() && v.DType != chunk.BFloat16 && fs.ValidPath(name) && name != "." && !isReserved(name)
}
