package objects

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
)

// IsURL reports whether an address names a place on a web server.
func IsURL(address string) bool {
	scheme, _, found := strings.Cut(address, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https"))
}

// ParseURL reads the URL of a file or a folder on a web server.
func ParseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it is not a valid URL: %w", errors.Unwrap(err))
	case u.Hostname() == "":
		return nil, errors.New("the URL has no host")
	case u.User != nil:
		return nil, errors.New("a URL cannot have a name and password, since a job's record and its messages would show them")
	}
	return u, nil
}

// URLUnder reports whether a URL is on the server of another, and at or under its path.
func URLUnder(address, folder string) bool {
	u, err := ParseURL(address)
	outer, failed := ParseURL(folder)
	if err != nil || failed != nil || origin(u) != origin(outer) {
		return false
	}
	// Servers differ in what they take for a separator, and in what may follow the dots that lead up.
	parts := strings.FieldsFunc(u.Path, func(r rune) bool { return r == '/' || r == '\\' })
	climbs := slices.ContainsFunc(parts, func(part string) bool { return strings.HasPrefix(part, "..") })
	return !climbs && strings.HasPrefix(u.Path+"/", strings.TrimRight(outer.Path, "/")+"/")
}

func origin(u *url.URL) [3]string {
	usualPorts := map[string]string{"http": "80", "https": "443"}
	return [3]string{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), usualPorts[u.Scheme])}
}

// confinement is nil while the process may request any URL.
var confinement atomic.Pointer[[]string]

// ConfineURLs keeps all of this process's requests to web servers under some shares, of which those that are URLs count.
// It is for a process that opens what others name: every request is checked, and so is each redirect before it is followed.
func ConfineURLs(shares []string) { confinement.Store(new(slices.Clone(shares))) }

func mayRequest(u *url.URL) bool {
	shares := confinement.Load()
	return shares == nil || slices.ContainsFunc(*shares, func(share string) bool { return URLUnder(u.String(), share) })
}

// withoutQuery returns a URL for a message. A query may be a signature that gives access.
func withoutQuery(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}
