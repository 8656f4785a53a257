package main

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"

	"github.com/pbnjay/memory"
	"golang.org/x/sys/unix"

	"outcore/internal/base/host"
)

// This file puts the disk, the page cache and free memory in the same state before each run.

// remove deletes files, and waits until the disk has dealt with that.
func (s *settings) remove(pattern string) {
	paths, _ := filepath.Glob(s.path(pattern))
	for _, path := range paths {
		_ = os.RemoveAll(path) // the whole folder goes in the end
	}
	unix.Sync()
}

// eachFile opens every file that some patterns match or hold.
func (s *settings) eachFile(do func(*os.File), patterns ...string) {
	for _, pattern := range patterns {
		roots, _ := filepath.Glob(s.path(pattern))
		for _, root := range roots {
			_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
				if file, failed := os.Open(path); err == nil && failed == nil {
					defer file.Close()
					if !entry.IsDir() {
						do(file)
					}
				}
				return nil
			})
		}
	}
}

var buffer = make([]byte, 1<<20)

func drain(file *os.File) {
	_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{file}, buffer)
}

// settle brings inputs into the page cache, or for a cold run takes them out of it. With --touch it then
// touches the bytes of free memory that a job may fill.
func (s *settings) settle(bytes float64, patterns ...string) {
	if s.cold {
		s.eachFile(host.DropFromCache, patterns...)
	} else {
		s.eachFile(drain, patterns...)
	}
	if self, err := os.Executable(); s.touch && err == nil {
		// It takes a process of its own, as a child's peak resident size starts from its parent's.
		_ = exec.Command(self, "touch", strconv.FormatInt(int64(bytes), 10)).Run()
	}
}

// touch writes to free memory and frees it again. The host of a virtual machine may take back the pages that have been
// free for a few seconds, and whoever uses them next, the page cache included, then runs several times slower.
func touch(bytes int64) error {
	pages, err := host.Allocate(max(min(bytes, int64(memory.FreeMemory())/10*9), 1))
	if err != nil {
		return err
	}
	for i := 0; i < len(pages); i += os.Getpagesize() {
		pages[i] = 1
	}
	host.Free(pages)
	return nil
}
