package api

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/gofrs/flock"

	"outcore/internal/base/host"
)

// A store's folder "api" is its user's alone. It has the token that was made up, and for each running server a file with
// the link to its dashboard, which that server keeps locked.

func privateFolder(store string) (string, error) {
	folder := filepath.Join(store, "api")
	if err := os.Mkdir(folder, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Lstat(folder)
	if err == nil && (!info.IsDir() || info.Mode().Perm()&0o077 != 0 || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid()) {
		err = fmt.Errorf("%s is not a folder that only you can read; remove it, or set OUTCORE_TOKEN", folder)
	}
	return folder, err
}

// NewToken makes up a token.
func NewToken() string { return rand.Text() }

// KeptToken returns the token that is kept in a store, and its file. It makes one up the first time.
func KeptToken(store string) (token, path string, err error) {
	folder, err := privateFolder(store)
	if err != nil {
		return "", "", fmt.Errorf("keeping a token: %w", err)
	}
	path = filepath.Join(folder, "token")
	lock := flock.New(path, flock.SetPermissions(0o600))
	if err := lock.Lock(); err != nil {
		return "", "", fmt.Errorf("keeping a token: %w", err)
	}
	defer lock.Close()
	text, err := os.ReadFile(path)
	if token = strings.TrimSpace(string(text)); token == "" && err == nil {
		token = NewToken()
		err = errors.Join(os.WriteFile(path, []byte(token+"\n"), 0o600), host.Sync(path))
	}
	return token, path, err
}

// linkToken returns the token for links. It opens only the API, so a browser never holds the token of a cluster's NATS
// and blocks.
func linkToken(token string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("dashboard"))
	return fmt.Sprintf("%.16x", mac.Sum(nil))
}

// Link returns the link that logs in to a server's dashboard. The token is in the fragment, which a browser does not send.
func Link(url, token string) string { return url + "/#token=" + linkToken(token) }

const linkEnding = ".link"

// Announce keeps a link in a store for FindLinks, until withdraw is called or the process ends.
func Announce(store, link string) (withdraw func(), err error) {
	folder, err := privateFolder(store)
	if err != nil {
		return nil, err
	}
	_, _ = FindLinks(store) // which deletes those of killed servers
	path := filepath.Join(folder, rand.Text())
	lock := flock.New(path, flock.SetPermissions(0o600))
	withdraw = func() { _, _, _ = os.Remove(path), os.Remove(path+linkEnding), lock.Close() }
	if err = lock.Lock(); err == nil {
		err = os.WriteFile(path, []byte(link), 0o600)
	}
	if err == nil {
		err = os.Rename(path, path+linkEnding)
	}
	if err != nil {
		withdraw()
		return nil, err
	}
	return withdraw, nil
}

// FindLinks returns the links to the dashboards of this user's servers that are running on a store.
func FindLinks(store string) (links []string, err error) {
	names, err := host.List(filepath.Join(store, "api"))
	if len(names) == 0 {
		return nil, err
	}
	folder, err := privateFolder(store)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if !strings.HasSuffix(name, linkEnding) {
			continue
		}
		lock := flock.New(filepath.Join(folder, name))
		if abandoned, _ := lock.TryRLock(); abandoned {
			_ = os.Remove(lock.Path())
		} else if link, err := os.ReadFile(lock.Path()); err == nil { // or else its server has just stopped
			links = append(links, string(link))
		}
		_ = lock.Close()
	}
	return links, nil
}
