package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Reserve allocates disk for a range of a file, and extends the file to hold it. Where the filesystem cannot, it
// does nothing.
func Reserve(file *os.File, offset, length int64) error {
	err := error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		err = unix.Fallocate(int(file.Fd()), 0, offset, length)
	}
	if err == nil || errors.Is(err, unix.EOPNOTSUPP) || length == 0 {
		return nil
	}
	return &fs.PathError{Op: "reserving space for", Path: file.Name(), Err: err}
}

// PunchHole frees the disk under a stretch of a file, where the filesystem can.
func PunchHole(path string, offset, length int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	err = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, offset, length)
	if err == nil || errors.Is(err, unix.EOPNOTSUPP) {
		return nil
	}
	return &fs.PathError{Op: "freeing space in", Path: path, Err: err}
}

// StartWriteback starts writing a range of a file to disk, so that a later sync has little left to wait for. A length
// of 0 reaches to the end.
func StartWriteback(file *os.File, offset, length int64) {
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SyncFileRange(int(fd), offset, length, unix.SYNC_FILE_RANGE_WRITE) })
	}
}

// Exchange swaps two names in one step.
func Exchange(a, b string) error {
	return unix.Renameat2(unix.AT_FDCWD, a, unix.AT_FDCWD, b, unix.RENAME_EXCHANGE)
}

// BootID changes when the machine restarts, and so whenever unsynced writes may have been lost.
func BootID() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
}

// Resident returns the bytes of this process that are in memory, or 0 if they are not known.
func Resident() int64 {
	var size, resident int64
	pages, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(pages), &size, &resident)
	return resident * int64(os.Getpagesize())
}

// Pages is a range of addresses.
type Pages struct{ From, To uintptr }

// PagesOf returns the addresses of a slice.
func PagesOf(p []byte) Pages {
	from := uintptr(unsafe.Pointer(unsafe.SliceData(p)))
	return Pages{from, from + uintptr(len(p))}
}

// Evict takes the pages that overlap a range out of the resident set. Those of a shared file mapping keep their
// contents; any others are zeroed.
func (p Pages) Evict() {
	from := p.From &^ uintptr(os.Getpagesize()-1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, p.To-from, unix.MADV_DONTNEED)
}

// PreferHuge asks for huge pages, each of which takes one fault where small ones take 512.
func (p Pages) PreferHuge() {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, p.From, p.To-p.From, unix.MADV_HUGEPAGE)
}

// Mappings returns, by name, the shared mappings from the start of the files in a folder whose path ends as given.
func Mappings(folder string) map[string][]Pages {
	mappings := map[string][]Pages{}
	maps, _ := os.ReadFile("/proc/self/maps")
	for line := range strings.Lines(string(maps)) {
		if at := strings.LastIndex(line, folder+"/"); at >= 0 {
			var p Pages
			var access string
			var offset uint64
			if _, err := fmt.Sscanf(line, "%x-%x %s %x", &p.From, &p.To, &access, &offset); err == nil && access[3] == 's' && offset == 0 {
				name := strings.TrimSpace(line[at+len(folder)+1:])
				mappings[name] = append(mappings[name], p)
			}
		}
	}
	return mappings
}

// DropFromCache takes a file's clean pages out of the page cache.
func DropFromCache(file *os.File) { _ = unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED) }

// OpenDirect opens a file again, for writes that bypass the page cache. It returns nil unless the file is on ext4 or XFS,
// which take such writes from many threads at once; on a network or a copying filesystem they are slower than the cache.
func OpenDirect(file *os.File) *os.File {
	var system unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &system) != nil || system.Type != unix.EXT4_SUPER_MAGIC && system.Type != unix.XFS_SUPER_MAGIC {
		return nil
	}
	direct, err := os.OpenFile(file.Name(), os.O_WRONLY|unix.O_DIRECT, 0)
	if err != nil {
		return nil
	}
	return direct
}

// IsCached reports whether a byte of a file can be read without waiting for a disk. Where the filesystem cannot tell,
// it reports true, and leaves reading ahead to that.
func IsCached(file *os.File, offset int64) bool {
	var failure error
	if raw, err := file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, failure = unix.Preadv2(int(fd), [][]byte{{0}}, offset, unix.RWF_NOWAIT) })
	}
	return !errors.Is(failure, unix.EAGAIN)
}

// hugePage is the size of the largest pieces in which the page cache keeps a file.
const hugePage = 2 << 20

// ReadAhead brings a range of a file into the page cache. It may or may not wait for the disk.
func ReadAhead(file *os.File, offset, length int64) {
	raw, err := file.SyscallConn()
	for at, end := offset, offset+length; at < end && err == nil; at = at&^(hugePage-1) + hugePage {
		err = raw.Control(func(fd uintptr) {
			if length < hugePage || !faultIn(int(fd), at&^(hugePage-1)) {
				_ = unix.Fadvise(int(fd), at, min(end-at, hugePage), unix.FADV_WILLNEED)
			}
		})
	}
}

// faultIn reads a huge page of a file through a mapping that it drops at once. Advice to read ahead would fill the cache
// in small pages, which takes twice the processor's time, then and at each later read.
func faultIn(fd int, offset int64) bool {
	faulting <- struct{}{}
	defer func() { <-faulting }()
	mapped, err := unix.Mmap(fd, offset, hugePage, unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return false
	}
	defer Free(mapped)
	return unix.Madvise(mapped, unix.MADV_HUGEPAGE) == nil && unix.Madvise(mapped[:1], unix.MADV_POPULATE_READ) == nil
}

// faulting bounds the huge pages that are mapped at once, as they count as resident.
var faulting = make(chan struct{}, 2)
