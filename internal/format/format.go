// Package format reads and writes tensors in users' files, a region at a time. The ending of a path picks its format.
//
// It holds what the formats have in common: addresses, patterns, reading through a task's memory, and the way from a
// temporary file to a destination. Each format is a package below it.
package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format/objects"
)

// Source is a tensor in a file. It is safe for concurrent use.
type Source interface {
	Layout() exec.Layout
	// Read copies a region to dst.
	Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error
	// Stamp returns text that changes when the file does.
	Stamp() (string, error)
	Close() error
}

// Sink is a file being written under a temporary name. Several processes may write one, each through its own Sink.
type Sink interface {
	// Write writes a box, and may use scratch, which is at least as large. It is safe for concurrent use.
	Write(ctx context.Context, box chunk.Region, tile strided.Array, scratch []byte) error
	// Sync makes what this Sink has written durable.
	Sync() error
	Close() error
}

// Address is a path, and what picks one tensor from those in it.
type Address struct {
	Path string `json:"path"`
	Key  string `json:"key,omitempty"`
	// Format is the ending of the path's format, if the path does not have that.
	Format string `json:"format,omitempty"`
	// InDataset says that the key is read as one of a Dataset. It is written PATH:*:KEY.
	InDataset bool `json:"in_dataset,omitempty"`
	// BareKeys says that a Zarr array is to be written with chunk keys such as 0.1, and not c/0/1.
	BareKeys bool `json:"bare_keys,omitempty"`
	// Decode says that each file of a pattern is to be decoded by its own CF attributes.
	Decode bool `json:"decode,omitempty"`
	// Packed asks a format that decodes its elements, as NetCDF does, for those that are stored.
	Packed bool `json:"packed,omitempty"`
	// Ordinal tells the temporary file of a destination from those of the job's other outputs.
	Ordinal int `json:"ordinal,omitempty"`
	// Zarr is what is asked of a Zarr destination, and then what Writable has settled. Without it, the array is of version 3 and in no group.
	Zarr *ZarrPlace `json:"zarr,omitempty"`

	// Staging is the local folder in which a single file for S3 is written, to be uploaded when it is whole.
	Staging string `json:"staging,omitempty"`

	oneOfMany bool // it is one of the files of a pattern or a folder
	sparing   bool // it is one of too many files to keep open
}

func (a Address) String() string { return strings.TrimSuffix(a.Path+":"+a.Key, ":") }

// Under reports whether all that is read or written at the address lies in some folders, also once links are followed.
func (a Address) Under(folders []string) bool {
	outside := func(path string) bool {
		return !slices.ContainsFunc(folders, func(folder string) bool { return inside(path, folder) })
	}
	paths := []string{a.Path}
	if a.isPattern() && !a.Remote() {
		paths, _ = a.matches(context.Background())
	} else if a.Chunked() && a.Key != "" {
		paths[0] += "/" + a.Key
	} else if parts := codecs[a.ending()].Parts; parts != nil && !a.Remote() && !outside(a.Path) {
		paths = append(paths, parts(context.Background(), a)...)
	}
	if a.Zarr != nil {
		paths = append(paths, a.Zarr.folders()...)
	}
	return !slices.ContainsFunc(paths, outside)
}

func inside(path, folder string) bool {
	if objects.IsURL(path) {
		return objects.URLUnder(path, folder)
	} else if objects.IsS3(path) {
		climbs := slices.Contains(strings.Split(path, "/"), "..")
		return !climbs && strings.HasPrefix(path+"/", strings.TrimRight(folder, "/")+"/")
	}
	resolved, err := filepath.EvalSymlinks(NearestExisting(filepath.Clean(path)))
	if err != nil {
		return false
	}
	relative, err := filepath.Rel(folder, resolved)
	return err == nil && filepath.IsLocal(relative)
}

// NearestExisting returns a local path if there is something there, and else the nearest folder above it that exists.
func NearestExisting(path string) string {
	for path != filepath.Dir(path) {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		path = filepath.Dir(path)
	}
	return path
}

// Draft is a destination, and the tensor that a job is writing for it.
type Draft struct {
	Address
	Job   string
	DType chunk.DType
	Shape chunk.Shape
	Chunk chunk.Shape // for a format that has blocks
	// Description is what it inherits from its sources, for a format that can say so.
	Description Description
	// Variables go with it, and Group is given for one of the drafts of a whole dataset. Only Check and Publish need them.
	Variables []Variable
	Group     *Group
}

// Codec is one format. One that is not written as one array has no frame.
type Codec struct {
	Open func(ctx context.Context, a Address) (Source, error)
	// List is for a format that holds tensors by key. The address has none.
	List func(ctx context.Context, a Address) (*Container, error)
	// Unlisted, if not nil, is for a format that is slow to list. It returns a container without keys, which finds them.
	Unlisted func(ctx context.Context, a Address) (*Container, error)
	// Sharded says that the files of a pattern may each hold some of the keys.
	Sharded bool
	// Parts is for a format whose source may lie in further files. It returns their paths, as far as it can tell.
	Parts func(ctx context.Context, a Address) []string
	// Frame returns what stands before and after the elements, which are in C order.
	Frame func(d Draft) (header, footer []byte, err error)
	// Merge is for a format that holds several tensors by key. It works out the file that has the drafts' tensors and
	// all else that old has, and returns how to write that. Old is nil if there is no file yet.
	Merge func(old *File, drafts []Keyed) (write func(io.Writer) error, err error)
	// Convert is for a format whose elements cannot all be written in place, so that its frame is another format's. It
	// returns how to write the file that a whole draft becomes, or nil if this one is that file already.
	Convert func(draft Keyed) (write func(io.Writer) error, err error)
	// Folder is for a format that keeps a tensor as many files or objects.
	Folder FolderWriter

	decodes bool // it comes from DecodingInFile
}

// ZarrEnding is that of the one format whose paths may go on past their ending, to an array in a group.
const ZarrEnding = ".zarr"

var codecs = map[string]Codec{}

// Register makes a format known by some endings. Its package does so when it is imported; see package formats.
func Register(c Codec, endings ...string) {
	for _, ending := range endings {
		codecs[ending] = c
	}
}

// ending returns the ending of the path or, for a path inside a Zarr group, that of the group.
func (a Address) ending() string {
	if a.Format != "" {
		return a.Format
	}
	lower := strings.ToLower(strings.TrimRight(a.filePath(), "/"))
	last := filepath.Ext(lower)
	for _, ending := range []string{filepath.Ext(strings.TrimSuffix(lower, last)) + last, last} { // as in .index.json
		if _, known := codecs[ending]; known {
			return ending
		}
	}
	if strings.Contains(lower, ZarrEnding+"/") {
		return ZarrEnding
	}
	return last
}

// Chunked reports whether the format keeps a tensor in compressed chunks.
func (a Address) Chunked() bool { return a.ending() == ZarrEnding }

// Remote reports whether the path is in S3 or on a web server.
func (a Address) Remote() bool { return objects.IsRemote(a.Path) }

func (a Address) codec() (Codec, error) {
	c, ok := codecs[a.ending()]
	if !ok {
		return c, fmt.Errorf("%s: the ending gives the format, and must be one of %s; a stored tensor is written @NAME",
			a.Path, strings.Join(slices.Sorted(maps.Keys(codecs)), " "))
	}
	return c, nil
}

// Parse cuts PATH:KEY at the first colon that follows a known ending or a folder of Zarr, and makes the path absolute.
func Parse(text string) (a Address, err error) {
	a = cutKey(text)
	a.Key, a.InDataset = strings.CutPrefix(a.Key, inDataset)
	if objects.IsURL(a.Path) {
		a.Path, err = cleanURL(a.Path)
	} else if a.Path = strings.TrimRight(a.Path, "/"); !a.Remote() {
		a.Path, err = filepath.Abs(a.Path)
	}
	if err != nil {
		return a, err
	} else if a.isUnnamedZarr() {
		a.Format = ZarrEnding
	}
	_, err = a.codec()
	return a, err
}

// inDataset stands before a key that is read as one of a Dataset.
const inDataset = "*:"

func cutKey(text string) Address {
	var cuts []Address
	for i, r := range text {
		if r == ':' && (!(Address{Path: text}).Remote() || strings.Count(text[:i], "/") > 2) { // not that of a port
			cuts = append(cuts, Address{Path: text[:i], Key: text[i+1:]})
		}
	}
	cuts = append(cuts, Address{Path: text})
	i := slices.IndexFunc(cuts, func(a Address) bool {
		_, unknown := a.codec()
		return unknown == nil || !a.Remote() && isZarrFolder(a.Path)
	})
	if i < 0 {
		i = slices.IndexFunc(cuts, Address.isUnnamedZarr)
	}
	if i < 0 {
		return Address{Path: text}
	}
	return cuts[i]
}

// Open opens a source. It reads only what describes the tensor.
func Open(ctx context.Context, a Address) (Source, error) {
	c, err := a.codec()
	if err != nil {
		return nil, err
	}
	if a.isPattern() {
		c.Open = openPattern
	}
	source, err := c.Open(ctx, a)
	if err != nil {
		return nil, a.reading(err)
	}
	return source, nil
}

// reading names the address in an error, once.
func (a Address) reading(err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok && path.Path == a.Path {
		err = path.Err
	}
	return fmt.Errorf("reading %s: %w", a, err)
}
