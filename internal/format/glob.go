package format

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"outcore/chunk"
	"outcore/internal/exec"
	"outcore/internal/exec/strided"
	"outcore/internal/format/objects"
)

const (
	maxFiles = 20000
	// openFiles is how many of a pattern's files keep a descriptor.
	openFiles = 128
)

// isPattern reports whether the path has wildcards and is not simply the name of a file.
func (a Address) isPattern() bool {
	_, err := os.Lstat(a.Path)
	return err != nil && strings.ContainsAny(a.Path, "*?[")
}

var digits = regexp.MustCompile(`\d+`)

// matches returns the paths that a pattern matches, with the numbers in them in the order of their values. In S3 only
// the last part of a path may have wildcards.
func (a Address) matches(ctx context.Context) (paths []string, err error) {
	if !objects.IsS3(a.Path) {
		paths, err = filepath.Glob(escapeExisting(a.Path))
		paths = slices.DeleteFunc(paths, func(p string) bool { return filepath.Base(p)[0] == '.' && filepath.Base(a.Path)[0] != '.' })
	} else {
		folder, pattern := path.Split(a.Path)
		bucket, failed := objects.At(folder)
		if err = failed; err == nil {
			paths, err = bucket.List(ctx, "")
		}
		paths = slices.DeleteFunc(paths, func(name string) bool { matched, _ := path.Match(pattern, name); return !matched })
		for i := range paths {
			paths[i] = folder + paths[i]
		}
	}
	keys := map[string]string{}
	for _, p := range paths {
		keys[p] = digits.ReplaceAllStringFunc(p, func(n string) string { return fmt.Sprintf("%040s", n) }) + p
	}
	slices.SortFunc(paths, func(p, q string) int { return strings.Compare(keys[p], keys[q]) })
	return paths, err
}

// escapeExisting keeps the folders of a pattern that exist under their very names from being taken as wildcards.
func escapeExisting(pattern string) string {
	folder := filepath.Dir(pattern)
	for _, err := os.Stat(folder); err != nil; _, err = os.Stat(folder) {
		folder = filepath.Dir(folder)
	}
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(folder) + pattern[len(folder):]
}

// joined is several files' tensors, one after another along the first axis.
type joined struct {
	layout exec.Layout
	paths  []string
	parts  []Source
	starts []int64

	description Description
	decoding    bool // each file is decoded as it is read
}

func openPattern(ctx context.Context, a Address) (_ Source, err error) {
	j := &joined{starts: []int64{0}}
	if j.paths, err = a.matches(ctx); err != nil {
		return nil, err
	} else if len(j.paths) == 0 || len(j.paths) > maxFiles {
		return nil, fmt.Errorf("the pattern matches %d files, and must match from 1 to %d", len(j.paths), maxFiles)
	}
	for i, p := range j.paths {
		part, err := Open(ctx, Address{Path: p, Key: a.Key, sparing: i >= openFiles})
		if err == nil {
			j.parts = append(j.parts, part)
			err = j.add(p, part.Layout())
		}
		if err != nil {
			return nil, errors.Join(err, j.Close())
		}
	}
	if j.describe(); a.Decode {
		j.decode()
	}
	return j, nil
}

// describe finds what the files agree on. If they are packed unevenly, the encoding only names the attributes.
func (j *joined) describe() {
	first := j.parts[0].Layout().Encoding
	j.description, j.layout.Encoding = Describe(j.parts[0]), first
	var attributes []string
	var unevenly bool
	for _, part := range j.parts {
		e := part.Layout().Encoding
		j.description, unevenly = j.description.Common(Describe(part)), unevenly || !SameEncoding(first, e)
		if e != nil {
			attributes = append(attributes, e.Attributes...)
		}
	}
	if unevenly {
		attributes = slices.DeleteFunc(slices.Clone(packing), func(name string) bool { return !slices.Contains(attributes, name) })
		j.layout.Encoding = &exec.Encoding{Attributes: attributes}
		j.description = Description{Dimensions: j.description.Dimensions}
	}
}

// decode has the elements decoded, to a type that holds those of every file.
func (j *joined) decode() {
	for i, part := range j.parts {
		decoded := part.Layout().DType
		if e := part.Layout().Encoding; e != nil {
			decoded = e.Decoded
		}
		if i == 0 {
			j.layout.DType = decoded
		}
		j.layout.DType = holdingBoth(j.layout.DType, decoded)
	}
	j.decoding, j.layout.Encoding, j.description = true, nil, Description{Dimensions: j.description.Dimensions}
}

func (j *joined) Description() Description { return j.description }

func (j *joined) add(path string, l exec.Layout) error {
	if len(l.Shape) == 0 {
		return fmt.Errorf("%s has no axis to join along", path)
	} else if len(j.parts) == 1 {
		j.layout = exec.Layout{DType: l.DType, Shape: l.Shape.With(0, 0), Order: l.Order, Cell: strided.Ones(len(l.Shape))}
	}
	if l.DType != j.layout.DType || len(l.Shape) != len(j.layout.Shape) || !slices.Equal(l.Shape[1:], j.layout.Shape[1:]) {
		first := j.parts[0].Layout()
		return fmt.Errorf("%s is %v %v, which does not go after the %v %v of %s", path, l.DType, l.Shape, first.DType, first.Shape, j.paths[0])
	}
	if l.Cell == nil {
		l.Cell = l.Shape
	}
	j.layout.Shape[0] += l.Shape[0]
	j.layout.Cell, j.layout.Packed, j.starts = strided.Cover(j.layout.Cell, l.Cell), j.layout.Packed || l.Packed, append(j.starts, j.layout.Shape[0])
	return j.layout.Shape.Check(l.DType)
}

func (j *joined) Layout() exec.Layout { return j.layout }

func (j *joined) Read(ctx context.Context, r chunk.Region, dst strided.Array, w *Workspace) error {
	for i, c := range strided.Crossings(j.starts, r[0]) {
		l, rows := j.parts[i].Layout(), dst.Range(0, c.At, c.Span.Count)
		stored := rows
		stored.Size = l.DType.Size()
		if err := j.parts[i].Read(ctx, r.With(0, c.Span), stored, w); err != nil {
			return fmt.Errorf("%s: %w", j.paths[i], err)
		}
		if j.decoding {
			decodeInPlace(rows, j.layout.DType, l.DType, l.Encoding, w.Bounce)
		}
	}
	return nil
}

// eachPart calls do with the parts that hold some of a region and can be read ahead.
func (j *joined) eachPart(r chunk.Region, do func(Prefetcher, chunk.Region)) {
	for i, c := range strided.Crossings(j.starts, r[0]) {
		if part, ok := j.parts[i].(Prefetcher); ok {
			do(part, r.With(0, c.Span))
		}
	}
}

func (j *joined) Warm(ctx context.Context, r chunk.Region) {
	j.eachPart(r, func(part Prefetcher, r chunk.Region) { part.Warm(ctx, r) })
}

func (j *joined) Expect(r chunk.Region, w *Workspace) {
	j.eachPart(r, func(part Prefetcher, r chunk.Region) { part.Expect(r, w) })
}

func (j *joined) Stamp() (string, error) {
	hash := fnv.New64a()
	for _, part := range j.parts {
		stamp, err := part.Stamp()
		if err != nil {
			return "", err
		}
		fmt.Fprintln(hash, stamp)
	}
	return fmt.Sprint(hash.Sum64()), nil
}

func (j *joined) Close() (err error) {
	for _, part := range j.parts {
		err = errors.Join(err, part.Close())
	}
	return err
}
