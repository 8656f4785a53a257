package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"outcore/internal/base/host"
	"outcore/internal/base/paged"
)

// sealName is the file that lists the length and CRC-32C of each of a closed shard's index files. Badger parses those
// in goroutines of its own, where a damaged one would end the process, so they are checked before it sees them.
const sealName = "SEAL"

func describeIndex(folder string) (text string, err error) {
	names, err := host.List(folder)
	for i := 0; i < len(names) && err == nil; i++ {
		switch name := names[i]; {
		case strings.HasSuffix(name, ".mem"): // badger only logs that it could not retire one
			err = fmt.Errorf("badger was not closed cleanly: %s remains", filepath.Join(folder, name))
		case name == "MANIFEST" || strings.HasSuffix(name, ".sst"):
			var data []byte
			data, err = os.ReadFile(filepath.Join(folder, name))
			text += fmt.Sprintln(name, len(data), paged.Checksum(0, data))
		}
	}
	return text, err
}

// writeSeal leaves syncing to Blocks.Seal.
func writeSeal(folder string) error {
	text, err := describeIndex(folder)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, sealName), []byte(text), 0o666)
}

func checkSeal(folder string) error {
	sealed, err := os.ReadFile(filepath.Join(folder, sealName))
	if err != nil {
		return err
	}
	text, err := describeIndex(folder)
	if err == nil && text != string(sealed) {
		err = fmt.Errorf("%w: the index files in %s do not match their checksums", paged.ErrDamaged, folder)
	}
	return err
}

// breakSeal checks the seal of a shard that is to be written again, if it has one, and removes it.
func breakSeal(folder string) error {
	if err := checkSeal(folder); err != nil {
		return host.IgnoreMissing(err)
	}
	return os.Remove(filepath.Join(folder, sealName))
}
