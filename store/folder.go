package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"outcore/internal/base/host"
)

const (
	marker     = "OUTCORE"
	markerText = "outcore store, format %d\n"
)

// Prepare makes a folder a store if it is not one yet, and checks its format. Outcore deletes things in the store's
// subfolders, so it does not adopt a folder that has one of their names.
func Prepare(folder string) error {
	names, err := host.List(folder)
	if err != nil {
		return fmt.Errorf("opening the store: %w", err)
	}
	text, err := os.ReadFile(filepath.Join(folder, marker))
	if errors.Is(err, fs.ErrNotExist) {
		for _, ours := range []string{"catalog", "tensors", "scratch", "clusters", "nats"} {
			if slices.Contains(names, ours) {
				return fmt.Errorf("%s is not an outcore store, and has a %q of its own; choose another --store", folder, ours)
			}
		}
		text = fmt.Appendf(nil, markerText, format)
		if err = host.MakeFolder(folder); err == nil {
			err = host.WriteWhole(filepath.Join(folder, marker), filepath.Join(folder, "."+rand.Text()), text)
		}
	}
	if err != nil {
		return fmt.Errorf("opening the store: %w", err)
	}
	var found int
	if _, err := fmt.Sscanf(string(text), markerText, &found); err != nil {
		return fmt.Errorf("%s is damaged: it should read %q", filepath.Join(folder, marker), fmt.Sprintf(markerText, format))
	} else if found > format {
		return fmt.Errorf("the store %s is in format %d, and this outcore reads up to format %d; use a newer outcore", folder, found, format)
	}
	return nil
}
