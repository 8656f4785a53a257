package dashboard

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func get(target string, header http.Header) *httptest.ResponseRecorder {
	mux, answer, request := http.NewServeMux(), httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil)
	Register(mux)
	request.Header = header
	mux.ServeHTTP(answer, request)
	return answer
}

func TestFilesComeWithTheirTypeAndThePolicy(t *testing.T) {
	for target, mediaType := range map[string]string{
		"/": "text/html", "/static/js/main.js": "text/javascript", "/static/css/theme.css": "text/css", "/static/icon.svg": "image/svg+xml",
	} {
		answer := get(target, nil)
		require.Equal(t, http.StatusOK, answer.Code, target)
		require.Contains(t, answer.Header().Get("Content-Type"), mediaType)
		require.Contains(t, answer.Header().Get("Content-Security-Policy"), "default-src 'none'")
		require.NotContains(t, answer.Header().Get("Content-Security-Policy"), "unsafe")
		require.Equal(t, http.StatusNotModified, get(target, http.Header{"If-None-Match": {answer.Header().Get("ETag")}}).Code)
	}
	for _, target := range []string{"/static/", "/static/js", "/static/none.js", "/dashboard.go"} {
		require.Equal(t, http.StatusNotFound, get(target, nil).Code, target)
	}
}

func TestEveryFileIsUsedAndNoneComesFromElsewhere(t *testing.T) {
	reference := regexp.MustCompile(`(?:from ?|src=|<link [^>]*href=)"([^"]+)"`)
	used := map[string]bool{}
	var follow func(name string)
	follow = func(name string) {
		content, err := files.ReadFile(name)
		require.NoError(t, err)
		used[name] = true
		for _, match := range reference.FindAllStringSubmatch(string(content), -1) {
			target := match[1]
			if strings.HasPrefix(target, ".") {
				target = path.Join(path.Dir(name), target)
			}
			if !used[target] {
				follow(target)
			}
		}
	}
	follow("static/index.html")
	require.NoError(t, fs.WalkDir(files, "static", func(name string, entry fs.DirEntry, err error) error {
		require.True(t, used[name] || entry.IsDir() || entry.Name() == "LICENSE", "%s is not used", name)
		return err
	}))
}
