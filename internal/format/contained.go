package format

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Contained reports what Under does not look at: that a pattern starts in some folders, and that no link inside a
// folder at the address, such as a chunk of a Zarr array, leads out of them. It lists every such folder.
func (a Address) Contained(folders []string) bool {
	if a.Remote() {
		return true
	}
	c := containment{folders, map[string]bool{}}
	paths := []string{a.Path}
	if a.isPattern() {
		matches, _ := a.matches(context.Background()) // a malformed pattern opens nothing
		paths = append(paths, matches...)
	}
	return !slices.ContainsFunc(paths, func(path string) bool { return !c.holds(path) })
}

type containment struct {
	folders []string
	seen    map[string]bool
}

func (c containment) holds(path string) bool {
	if !slices.ContainsFunc(c.folders, func(folder string) bool { return inside(path, folder) }) {
		return false
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		_, err := os.Readlink(path)
		return err != nil // a link to nothing may come to lead anywhere
	} else if c.seen[resolved] {
		return true
	}
	c.seen[resolved] = true
	leadsOut := errors.New("a link leads out")
	return filepath.WalkDir(resolved, func(path string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.Type()&fs.ModeSymlink != 0 && !c.holds(path) {
			return leadsOut
		}
		return nil // what cannot be listed is reported by whatever reads it
	}) == nil
}
