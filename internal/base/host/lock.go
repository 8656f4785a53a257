package host

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// LockFolder waits until no other caller, in any process, has the folder locked. On a filesystem that cannot lock
// folders, as NFS may not, it keeps nobody out.
func LockFolder(ctx context.Context, path string) (unlock func(), err error) {
	folder, err := os.Open(path)
	if errors.Is(err, os.ErrPermission) { // one may write in a folder that one may not list
		return func() {}, nil
	} else if err != nil {
		return nil, err
	}
	for errors.Is(unix.Flock(int(folder.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), folder.Close())
		case <-time.After(5 * time.Millisecond):
		}
	}
	return func() { _ = folder.Close() }, nil
}
