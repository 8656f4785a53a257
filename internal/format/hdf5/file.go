// Package hdf5 reads the datasets of HDF5 files in place, as h5py does. It follows version 3 of the HDF5 File Format
// Specification, whose names it uses for the structures.
//
// Metadata is read as it is needed, through a small cache. So neither a large group nor a chunk index is ever held whole.
package hdf5

import (
	"errors"
	"fmt"
	"sync/atomic"

	"outcore/internal/format"
)

const (
	magic = "\x89HDF\r\n\x1a\n"
	// remotePage is how much metadata one request fetches. Structures that belong together tend to lie close.
	remotePage = 64 << 10
)

// ErrNoSuperblock is the error of Open for a file of another format.
var ErrNoSuperblock = errors.New("it is not an HDF5 file")

// File is an HDF5 file. It is safe for concurrent use.
type File struct {
	widths
	raw *format.File
	id  uint64
	// base is the size of the user block, from whose end addresses count.
	base int64
	// root and extension are the addresses of the root group and of the superblock's extension.
	root, extension int64
}

var filesOpened atomic.Uint64

// Open reads a file's superblock.
func Open(raw *format.File) (f *File, err error) {
	defer catch(&err)
	f = &File{raw: raw, id: filesOpened.Add(1), extension: undefined}
	for ; f.base+int64(len(magic)) <= raw.Size; f.base = max(2*f.base, 512) {
		switch start := string(f.read(0, int64(len(magic)))); {
		case start == magic:
			f.readSuperblock()
			return f, nil
		case f.base == 0 && start[:4] == "\x0e\x03\x13\x01":
			return nil, errors.New("it is an HDF4 file, which is not supported; h4toh5 converts one")
		}
	}
	return nil, ErrNoSuperblock
}

func (f *File) readSuperblock() {
	const fixedPart, openForWriting = 24, 1
	r := f.fields(f.read(0, fixedPart)).skip(int64(len(magic)))
	version := r.version(0, 3, "the superblock")
	if version < 2 {
		r.skip(4)
	}
	f.addressBytes, f.lengthBytes = r.u8(), r.u8()
	if !isPowerOfTwo(f.addressBytes) || !isPowerOfTwo(f.lengthBytes) || max(f.addressBytes, f.lengthBytes) > 32 {
		damaged("its addresses have %d bytes, and its lengths %d", f.addressBytes, f.lengthBytes)
	}
	var base, end, driver int64
	if version < 2 {
		r = f.fields(f.read(fixedPart+4*version, 5*f.addressBytes+f.lengthBytes))
		base, _, end, driver = r.address(), r.address(), r.address(), r.address()
		f.root = r.skip(f.lengthBytes).address()
	} else {
		flags := r.u8()
		r = f.checked(0, 12+4*f.addressBytes).skip(12)
		base, f.extension, end, f.root, driver = r.address(), r.address(), r.address(), r.address(), undefined
		if version == 3 && flags&openForWriting != 0 {
			fail(errors.New("it is being written, or its writer crashed; if that has ended, h5clear -s marks the file as closed"))
		}
	}
	if driver != undefined {
		unsupported("files in several parts, as the family and multi drivers write them,")
	}
	if size := end - base + f.base; size > f.raw.Size {
		fail(fmt.Errorf("it is truncated: it has %d of its %d bytes", f.raw.Size, size))
	}
}

// offset returns where an address is in the file.
func (f *File) offset(address int64) int64 {
	if address < 0 || address > f.raw.Size-f.base {
		damaged("it refers to address %d, and has %d bytes", address, f.raw.Size-f.base)
	}
	return f.base + address
}

// read returns metadata, which must not be changed.
func (f *File) read(address, size int64) []byte { return f.verified(address, size, nil) }

// upTo reads the start of a structure whose size is not yet known, and which may be the last in the file.
func (f *File) upTo(address, size int64) *fields {
	return f.fields(f.read(address, min(size, f.raw.Size-f.offset(address))))
}

// checked reads a structure of some size that a checksum follows.
func (f *File) checked(address, size int64) *fields {
	return f.fields(f.verified(address, size+checksumBytes, verifyChecksum)[:size])
}

// verified is read with a check, which is not repeated while the bytes stay in the cache.
func (f *File) verified(address, size int64, verify func([]byte)) []byte {
	offset := f.offset(address)
	return cache.get(blockKey{f.id, offset, size, verify != nil}, func() []byte {
		data := f.load(offset, size)
		if verify != nil {
			verify(data)
		}
		return data
	})
}

func (f *File) load(offset, size int64) []byte {
	if !f.raw.Remote || size < 0 || size > min(remotePage, f.raw.Size-offset) {
		return f.fetch(offset, size)
	}
	data := make([]byte, size)
	for done := 0; done < len(data); {
		at := offset + int64(done)
		start := at / remotePage * remotePage
		length := min(remotePage, f.raw.Size-start)
		page := cache.get(blockKey{f.id, start, length, false}, func() []byte { return f.fetch(start, length) })
		done += copy(data[done:], page[at-start:])
	}
	return data
}

func (f *File) fetch(offset, size int64) []byte {
	data, err := f.raw.Metadata(offset, size)
	check(err)
	return data
}

// visits are the nodes of a tree or a list that have been seen, as one in a damaged file may lead back to another.
type visits map[int64]bool

func (v visits) add(address int64) {
	if v[address] {
		damaged("its metadata leads to address %d twice", address)
	}
	v[address] = true
}
