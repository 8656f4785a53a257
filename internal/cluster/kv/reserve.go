package kv

import (
	"errors"
	"os"
	"path/filepath"

	"outcore/internal/base/host"
)

// Reserve is a file that holds disk for the records, so that on a full disk a job can still fail and a tensor be
// removed. It is given up in steps, because running tasks take what it frees.
type Reserve struct {
	Path        string
	Bytes, Step int64
}

func (r Reserve) size() int64 {
	info, err := os.Stat(r.Path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Spend frees one step, and reports whether there was any left.
func (r Reserve) Spend() bool {
	size := r.size()
	return size > 0 && os.Truncate(r.Path, max(size-r.Step, 0)) == nil
}

// Fill takes the whole reserve, if the disk has plenty of room.
func (r Reserve) Fill() {
	if r.size() >= r.Bytes {
		return
	} else if disk, err := host.DiskOf(filepath.Dir(r.Path)); err != nil || disk.Free < 2*r.Bytes {
		return
	}
	if file, err := os.OpenFile(r.Path, os.O_WRONLY|os.O_CREATE, 0o666); err == nil {
		_ = errors.Join(host.Reserve(file, 0, r.Bytes), file.Close()) // the next call tries again
	}
}
