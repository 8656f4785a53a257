package format

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"outcore/internal/base/fault"
	"outcore/internal/base/host"
	"outcore/internal/format/objects"
)

// Uploads reports whether a destination is a single file in S3. An object cannot be written at random, so such a file is
// written in the address's Staging folder.
func (a Address) Uploads() bool { return objects.IsS3(a.Path) && a.folderWriter() == nil }

func (a Address) checkUpload(ctx context.Context) error {
	if err := objects.CheckUpload(ctx, a.Path); err != nil {
		return err
	}
	return os.MkdirAll(a.Staging, 0o777)
}

// replaceWith makes a local file the destination, whole or not at all.
func (a Address) replaceWith(ctx context.Context, path string) error {
	if !a.Uploads() {
		return host.IgnoreMissing(host.Rename(path, a.Target()))
	}
	f, err := openFile(ctx, Address{Path: path})
	if err != nil {
		return err
	}
	defer f.Close()
	if err = objects.Upload(ctx, a.Path, f.local, f.Size); errors.Is(err, fs.ErrPermission) {
		return fault.Refuse(err)
	}
	return err
}
