package npy

import (
	"archive/zip"
	"cmp"
	"errors"
	"io"
	"math"
	"time"

	"outcore/internal/format"
)

// A member of an archive needs the checksum of its bytes. So each tensor is drafted as a .npy file, and copied in.

// defaultKey is NumPy's name for a first array that is given none.
const defaultKey = "arr_0"

func frameMember(d format.Draft) (header, footer []byte, err error) {
	if len(d.Key+ending) > math.MaxUint16 {
		return nil, nil, errors.New("the key is too long for the name of a member")
	}
	d.Key = ""
	return frame(d)
}

func convertMember(draft format.Keyed) (func(io.Writer) error, error) {
	return mergeArchive(nil, []format.Keyed{draft})
}

// mergeArchive keeps the order of the old members, and copies those that stay without decompressing them.
func mergeArchive(old *format.File, drafts []format.Keyed) (_ func(io.Writer) error, err error) {
	before := &zip.Reader{}
	if old != nil {
		if before, err = openArchive(old); err != nil {
			return nil, err
		}
	}
	return func(out io.Writer) error {
		archive, unwritten := zip.NewWriter(out), map[string]*format.File{}
		var names []string
		for _, d := range drafts {
			name := cmp.Or(d.Key, defaultKey) + ending
			names, unwritten[name] = append(names, name), d.File
		}
		add := func(name string) error {
			f := unwritten[name]
			if unwritten[name] = nil; f == nil {
				return nil
			}
			return addMember(archive, name, f)
		}
		err := archive.SetComment(before.Comment)
		for i := 0; i < len(before.File) && err == nil; i++ {
			if _, replaced := unwritten[before.File[i].Name]; replaced {
				err = add(before.File[i].Name)
			} else {
				err = copyMember(archive, old, before.File[i])
			}
		}
		for i := 0; i < len(names) && err == nil; i++ {
			err = add(names[i])
		}
		return cmp.Or(err, archive.Close())
	}, nil
}

func addMember(archive *zip.Writer, name string, f *format.File) error {
	undated := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC) // as in NumPy, equal arrays make equal files
	member, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: undated})
	if err != nil {
		return err
	}
	return f.CopyTo(member, 0, f.Size)
}

func copyMember(archive *zip.Writer, old *format.File, member *zip.File) error {
	const sizesFollow = 0x8 // the only place where the writer puts those of 4 GiB or more
	start, err := member.DataOffset()
	if err != nil {
		return err
	}
	header := member.FileHeader
	header.Extra = nil // it may have the member's old offset
	if header.CompressedSize64 > 0 {
		header.Flags |= sizesFollow
	}
	copied, err := archive.CreateRaw(&header)
	if err != nil {
		return err
	}
	return old.CopyTo(copied, start, int64(member.CompressedSize64))
}
