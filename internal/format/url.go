package format

import (
	"fmt"
	"net/url"
	"strings"

	"outcore/internal/format/objects"
)

// filePath returns the part of the path that names a file, which for a URL is without its server and its query.
func (a Address) filePath() string {
	if !objects.IsURL(a.Path) {
		return a.Path
	} else if u, err := url.Parse(a.Path); err == nil {
		return u.Path
	}
	return ""
}

// cleanURL returns the URL of a source without any slash at the end of its path.
func cleanURL(address string) (string, error) {
	_, err := objects.ParseURL(address)
	place, _, _ := strings.Cut(address, "?")
	if err == nil && strings.Contains(place, "*") {
		err = fmt.Errorf("%s: a URL cannot be a pattern, since a web server cannot list its files", place)
	}
	return strings.TrimRight(place, "/") + address[len(place):], err
}

// besideURL returns the URL of a file, by its path from the folder of another. The query stays.
func besideURL(address, name string) (string, error) {
	u, err := objects.ParseURL(address)
	if err != nil {
		return "", err
	}
	return u.ResolveReference(&url.URL{Path: name, RawQuery: u.RawQuery}).String(), nil
}
