package format

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"outcore/internal/format/objects"
)

const (
	// MaxFiles is the most files that are read as one source.
	MaxFiles = 20000
	// openFiles is how many of a pattern's files keep a descriptor.
	openFiles = 128
)

// isPattern reports whether the path has wildcards and is not simply the name of a file.
func (a Address) isPattern() bool {
	_, err := os.Lstat(a.Path)
	return err != nil && !objects.IsURL(a.Path) && strings.ContainsAny(a.Path, "*?[")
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

// files returns the paths that a pattern matches, if there are some and not too many.
func (a Address) files(ctx context.Context) ([]string, error) {
	paths, err := a.matches(ctx)
	if err == nil && (len(paths) == 0 || len(paths) > MaxFiles) {
		err = fmt.Errorf("the pattern matches %d files, and must match from 1 to %d", len(paths), MaxFiles)
	}
	return paths, err
}

// member returns the address of the ith of several files that are read together.
func (a Address) member(path string, i int) Address {
	return Address{Path: path, Key: a.Key, Format: a.Format, Packed: a.Packed, sparing: a.sparing || i >= openFiles, oneOfMany: true}
}

func openPattern(ctx context.Context, a Address) (Source, error) {
	paths, err := a.files(ctx)
	if err != nil {
		return nil, err
	} else if codecs[a.ending()].Sharded {
		return openSharded(ctx, a, paths)
	}
	return Join(ctx, a, paths, Open)
}
