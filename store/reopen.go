package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"outcore/internal/base/host"
)

// logHeaderBytes is the length of an empty value log. Without encryption, all of it may be zero.
const logHeaderBytes = 20

func logPath(folder string, id int) string {
	return filepath.Join(folder, fmt.Sprintf("%06d.vlog", id))
}

// newestLog returns the number of a folder's last value log, or 0.
func newestLog(folder string) (id int, err error) {
	names, err := host.List(folder)
	for _, name := range names {
		if strings.HasSuffix(name, ".vlog") {
			_, err = fmt.Sscanf(name, "%d.vlog", &id)
		}
	}
	return id, err
}

// readyToWrite makes a shard's folder, or readies what an earlier process left in it.
func readyToWrite(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	names, err := host.List(folder)
	for _, name := range names { // a kill can leave empty files, which badger cannot open
		if info, failed := os.Stat(filepath.Join(folder, name)); failed == nil && info.Size() == 0 {
			err = errors.Join(err, os.Remove(filepath.Join(folder, name)))
		}
	}
	id, failed := newestLog(folder)
	if err = errors.Join(err, failed, breakSeal(folder)); err != nil || id == 0 {
		return err
	}
	// To find the end of the newest log, badger reads it through its mapping, which makes up to 2 GiB resident. So that
	// log is ended here, and badger is given an empty one.
	if err := trimLog(logPath(folder, id)); err != nil {
		return err
	}
	return os.WriteFile(logPath(folder, id+1), make([]byte, logHeaderBytes), 0o666)
}

// trimLog cuts the unused space off a value log. A last entry that is torn may stay, as no key leads to it.
func trimLog(path string) error {
	log, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	for end := int64(logHeaderBytes); ; {
		// Two bytes of flags, the lengths of the key and the value, and an expiry of 0; after them those two, and a CRC.
		var header [3 + binary.MaxVarintLen32]byte
		if _, err := log.ReadAt(header[:], end); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if header[2] == 0 {
			return log.Truncate(end)
		}
		value, width := binary.Uvarint(header[3:])
		end += int64(3+width+1) + int64(header[2]) + int64(value) + 4
	}
}
