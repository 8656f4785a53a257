package objects

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var webData = bytes.Repeat([]byte("0123456789"), 1000)

func serveData(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(webData))
}

// serveWeb returns the URL of a server, which is tried again without a pause.
func serveWeb(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	webAt(t, server.URL).patience.pause = time.Millisecond
	return server.URL
}

func webAt(t *testing.T, address string) web {
	bucket, err := At(address)
	require.NoError(t, err)
	return bucket.(web)
}

// readMiddle checks a part of the object at a URL, or returns why it cannot be read.
func readMiddle(t *testing.T, address string) error {
	object, err := webAt(t, address).Open(t.Context(), "")
	if err != nil {
		return err
	}
	part := make([]byte, 3000)
	if _, err = object.ReadAt(part, 4003); err == nil {
		require.EqualValues(t, len(webData), object.Size())
		require.Equal(t, webData[4003:7003], part)
	}
	return err
}

func TestWebServersOfManyKindsAreRead(t *testing.T) {
	var requests atomic.Int64
	for name, handler := range map[string]http.HandlerFunc{
		"ranges": serveData,
		"no ranges": func(w http.ResponseWriter, r *http.Request) {
			r.Header.Del("Range")
			serveData(w, r)
		},
		"no ranges or size": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(webData) },
		"a weak ETag, and GET alone": func(w http.ResponseWriter, r *http.Request) {
			if w.Header().Set("ETag", `W/"1"`); r.Method != http.MethodGet {
				w.WriteHeader(http.StatusForbidden)
			}
			serveData(w, r)
		},
		"short ranges": func(w http.ResponseWriter, r *http.Request) {
			from, to, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Range"), "bytes="), "-")
			first, _ := strconv.Atoi(from)
			last, _ := strconv.Atoi(to)
			r.Header.Set("Range", "bytes="+from+"-"+strconv.Itoa(min(last, first+700)))
			serveData(w, r)
		},
		"busy": func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1)%3 != 0 {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			serveData(w, r)
		},
	} {
		require.NoError(t, readMiddle(t, serveWeb(t, handler)+"/x"), name)
	}
}

func TestWebFailuresAreNamed(t *testing.T) {
	var requests atomic.Int64
	address := serveWeb(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/changing":
			w.Header().Set("ETag", strconv.FormatInt(requests.Add(1), 10))
			serveData(w, r)
		case "/compressed":
			w.Header().Set("Content-Encoding", "gzip")
			serveData(w, r)
		case "/circle":
			http.Redirect(w, r, "/circle", http.StatusFound)
		default:
			status, _ := strconv.Atoi(r.URL.Path[1:])
			w.WriteHeader(status)
		}
	})
	require.ErrorIs(t, readMiddle(t, address+"/changing"), errChanged)
	require.ErrorContains(t, readMiddle(t, address+"/compressed"), `Content-Encoding "gzip"`)
	require.ErrorContains(t, readMiddle(t, address+"/circle"), "redirects more than")
	require.ErrorIs(t, readMiddle(t, address+"/404"), fs.ErrNotExist)
	require.ErrorIs(t, readMiddle(t, address+"/401"), fs.ErrPermission)
	require.ErrorIs(t, readMiddle(t, address+"/403"), ErrDeniedOrAbsent)
	require.ErrorIs(t, webAt(t, address).Put(t.Context(), "x", nil), ErrReadOnly)
}

func TestKeysAreEscapedAndKeepTheQuery(t *testing.T) {
	address := serveWeb(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	asked, err := Get(t.Context(), webAt(t, address+"/a%2Fb/g.zarr/?sig=1"), "t 50%?#/c/0", 100)
	require.NoError(t, err)
	require.Equal(t, "/a%2Fb/g.zarr/t%2050%25%3F%23/c/0?sig=1", string(asked))
}

func TestAnEmptyObjectIsRead(t *testing.T) {
	address := serveWeb(t, func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Set("Content-Length", "0"); r.Header.Get("Range") != "" {
			w.WriteHeader(http.StatusRequestedRangeNotSatisfiable)
		}
	})
	data, err := Get(t.Context(), webAt(t, address), "x", 100)
	require.NoError(t, err)
	require.Empty(t, data)
}

func TestAnEndIsFetchedFromAServerThatCountsOnlyFromTheStart(t *testing.T) {
	large := append(make([]byte, mostUnranged+1), "end"...)
	address := serveWeb(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=-") {
			r.Header.Del("Range")
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(large))
	})
	object, err := Fetch(t.Context(), webAt(t, address), "x", -3)
	require.NoError(t, err)
	require.Equal(t, "end", string(object.(*remoteObject).held))
}

func TestAConfinedProcessStaysUnderItsShares(t *testing.T) {
	var strayed atomic.Int64
	stray := func(w http.ResponseWriter, r *http.Request) {
		strayed.Add(1)
		serveData(w, r)
	}
	other := serveWeb(t, stray)
	shared := serveWeb(t, func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
		} else if r.URL.Path == "/open/x" {
			serveData(w, r)
		} else {
			stray(w, r)
		}
	})
	ConfineURLs([]string{"/a/folder", shared + "/open/"})
	t.Cleanup(func() { confinement.Store(nil) })
	require.NoError(t, readMiddle(t, shared+"/open/y?to=/open/x"))
	for _, address := range []string{other + "/open/x", shared + "/opened", shared + "/open/y?to=/closed", shared + "/open/y?to=" + other + "/open/x"} {
		require.ErrorContains(t, readMiddle(t, address), "not under a --share", address)
	}
	require.Zero(t, strayed.Load())

	ConfineURLs([]string{shared + "/open", other})
	require.NoError(t, readMiddle(t, shared+"/open/y?to="+other+"/x"))
}

// These URLs are only compared.
func TestURLUnder(t *testing.T) {
	for address, want := range map[string]bool{
		"https://host.test/data": true, "HTTPS://Host.test:443/data/a%20b?q=..": true,
		"http://host.test/data/x": false, "https://host.test:444/data/x": false, "https://host.test.other.test/data/x": false,
		"https://host.test@other.test/data/x": false, "https://host.test/database": false, "https://host.test/data/../x": false,
		"https://host.test/data/%2e%2e/x": false, "https://host.test/data/a%2F..%2F..%2Fx": false, `https://host.test/data/a\..\..\x`: false,
		"https://host.test/data/..;/x": false, "https://host.test?/data/": false, "/data/x": false,
	} {
		require.Equal(t, want, URLUnder(address, "https://host.test/data/"), address)
	}
}
