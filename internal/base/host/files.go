// Package host holds what outcore asks of the operating system: durable writes, disk space and memory pages.
package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// IgnoreMissing drops an error that says that a file does not exist.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// List returns the names in a folder, or none if it does not exist.
func List(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, IgnoreMissing(err)
}

// RemoveAll is os.RemoveAll on several threads. Most of its time goes to freeing the files' pages in the cache.
func RemoveAll(folder string) error {
	var removals errgroup.Group
	removals.SetLimit(runtime.GOMAXPROCS(0))
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			removals.Go(func() error { return os.Remove(path) })
		}
		return nil
	})
	_ = removals.Wait() // what is left is tried again
	return os.RemoveAll(folder)
}

// Sync makes a file, or the names in a folder, durable.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// SyncTree syncs a folder, all in it, and its name.
func SyncTree(folder string) error {
	return errors.Join(filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return Sync(path)
	}), Sync(filepath.Dir(folder)))
}

// MakeFolder makes a folder and its parents if they are missing, durably.
func MakeFolder(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeFolder(filepath.Dir(folder)); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(filepath.Dir(folder))
}

// WriteWhole writes a file under a temporary name on the same filesystem, syncs it, and renames it.
func WriteWhole(path, temporary string, data []byte) error {
	if err := errors.Join(os.WriteFile(temporary, data, 0o666), Sync(temporary)); err != nil {
		return errors.Join(err, IgnoreMissing(os.Remove(temporary)))
	}
	return Rename(temporary, path)
}

// Rename renames durably.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return Sync(filepath.Dir(to))
}

// Disk is a filesystem.
type Disk struct {
	ID         uint64
	Free, Size int64
}

// DiskOf returns the filesystem of a path.
func DiskOf(path string) (Disk, error) {
	var file unix.Stat_t
	var system unix.Statfs_t
	if err := errors.Join(unix.Stat(path, &file), unix.Statfs(path, &system)); err != nil {
		return Disk{}, &fs.PathError{Op: "checking free space in", Path: path, Err: err}
	}
	block := int64(system.Bsize)                                                                   //nolint:unconvert // its type differs by system
	return Disk{uint64(file.Dev), int64(system.Bavail) * block, int64(system.Blocks) * block}, nil //nolint:unconvert // the types differ by system
}

// Usage returns the bytes of disk that a file or folder takes.
func Usage(path string) (bytes int64) {
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil { // what vanishes meanwhile takes none
			bytes += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
		return nil
	})
	return bytes
}

// Allocate returns zeroed memory outside the Go heap, which is resident only where it has been touched.
func Allocate(bytes int64) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, int(bytes), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		PagesOf(memory).PreferHuge()
	}
	return memory, err
}

// Free gives back what Allocate returned.
func Free(memory []byte) { _ = unix.Munmap(memory) }

// Release zeroes the whole pages in a part of what Allocate returned, and takes them out of the resident set.
func Release(memory []byte) {
	pages, size := PagesOf(memory), uintptr(os.Getpagesize())
	if pages.From, pages.To = (pages.From+size-1)&^(size-1), pages.To&^(size-1); pages.From < pages.To {
		pages.Evict()
	}
}
