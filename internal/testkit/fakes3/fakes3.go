// Package fakes3 serves one bucket of S3's API from memory, on loopback, so that tests can have it misbehave. It reads
// the region and the key in a signature, and does not check it.
package fakes3

import (
	"bytes"
	"crypto/sha256"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Bucket is the name of the one bucket, and Region is where it is.
const (
	Bucket = "bucket"
	Region = "us-east-1"
)

const pageSize = 1000

// Fault stands before the server, which is next.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Server is a running server.
type Server struct {
	URL string

	mu       sync.Mutex
	objects  map[string]object
	uploads  map[string]map[int][]byte // their parts
	requests []string
	fault    Fault
}

type object struct {
	data []byte
	etag string
}

// Start starts a server that lasts as long as a test.
func Start(t testing.TB) *Server {
	s := &Server{objects: map[string]object{}, uploads: map[string]map[int][]byte{}}
	server := httptest.NewServer(http.HandlerFunc(s.receive))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	return s
}

// Env returns the variables that lead a client here, with keys of its own.
func (s *Server) Env() []string {
	return []string{
		"AWS_ENDPOINT_URL=" + s.URL, "AWS_ENDPOINT_URL_S3=" + s.URL, "AWS_REGION=" + Region, "AWS_NO_SIGN_REQUEST=",
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=testsecret",
	}
}

// Use sets those variables for the rest of a test.
func (s *Server) Use(t testing.TB) {
	for _, variable := range s.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
}

// Misbehave puts a fault before the server, or with nil takes it away.
func (s *Server) Misbehave(f Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fault = f
}

// Put stores an object.
func (s *Server) Put(key string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[key] = object{data, fmt.Sprintf(`"%x"`, sha256.Sum256(data))}
}

// Get returns an object, and whether it exists.
func (s *Server) Get(key string) ([]byte, bool) {
	o, ok := s.find(key)
	return o.data, ok
}

func (s *Server) find(key string) (object, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	o, ok := s.objects[key]
	return o, ok
}

// Delete deletes an object.
func (s *Server) Delete(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.objects, key)
}

// Keys returns all keys, in order.
func (s *Server) Keys() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.objects))
}

// Requests returns the method and key of each request since the last call. A listing's method is LIST.
func (s *Server) Requests() (requests []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests, s.requests = s.requests, nil
	return requests
}

// Key returns the key that a request is for, or "" if it is for the bucket.
func Key(r *http.Request) string {
	return strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/"+Bucket), "/")
}

// Signer returns the access key and the region of a request's signature, or "" for none.
func Signer(r *http.Request) (key, region string) {
	_, scope, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	if parts := strings.Split(scope, "/"); len(parts) > 2 {
		return parts[0], parts[2]
	}
	return "", ""
}

// Fail answers with one of S3's errors.
func Fail(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%[1]s</Message></Error>", code)
}

// NoListing is the fault of a bucket that may be read and not listed. It does not tell that a key is absent.
func (s *Server) NoListing(w http.ResponseWriter, r *http.Request, next http.Handler) {
	if _, exists := s.find(Key(r)); exists {
		next.ServeHTTP(w, r)
	} else {
		Fail(w, http.StatusForbidden, "AccessDenied")
	}
}

func (s *Server) receive(w http.ResponseWriter, r *http.Request) {
	request := r.Method + " " + Key(r)
	if r.URL.Query().Has("list-type") {
		request = "LIST " + r.URL.Query().Get("prefix")
	}
	s.mu.Lock()
	s.requests = append(s.requests, request)
	fault := s.fault
	if s.mu.Unlock(); fault != nil {
		fault(w, r, http.HandlerFunc(s.serve))
	} else {
		s.serve(w, r)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	switch key, query := Key(r), r.URL.Query(); {
	case err != nil:
		Fail(w, http.StatusBadRequest, "IncompleteBody")
	case !strings.HasPrefix(r.URL.Path+"/", "/"+Bucket+"/"):
		Fail(w, http.StatusNotFound, "NoSuchBucket")
	case query.Has("location"):
		_, _ = io.WriteString(w, "<LocationConstraint/>")
	case query.Has("list-type"):
		s.list(w, query.Get("prefix"), query.Get("delimiter"), query.Get("start-after"), query.Get("continuation-token"))
	case query.Has("uploads") || query.Has("uploadId"):
		s.multipart(w, r, body)
	case query.Has("delete"):
		s.deleteBatch(w, body)
	case r.Method == http.MethodPut:
		s.Put(key, body)
	case r.Method == http.MethodDelete:
		s.Delete(key)
		w.WriteHeader(http.StatusNoContent)
	default:
		s.get(w, r)
	}
}

func (s *Server) get(w http.ResponseWriter, r *http.Request) {
	switch o, exists := s.find(Key(r)); {
	case !exists:
		Fail(w, http.StatusNotFound, "NoSuchKey")
	case len(o.data) == 0 && r.Header.Get("Range") != "":
		Fail(w, http.StatusRequestedRangeNotSatisfiable, "InvalidRange")
	default:
		w.Header().Set("ETag", o.etag)
		w.Header().Set("Content-Type", "binary/octet-stream")
		http.ServeContent(w, r, "", time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), bytes.NewReader(o.data))
	}
}

type entry struct {
	Key    string `xml:",omitempty"`
	Prefix string `xml:",omitempty"`
}

func (s *Server) list(w http.ResponseWriter, prefix, delimiter, after, token string) {
	var page struct {
		XMLName                  xml.Name `xml:"ListBucketResult"`
		IsTruncated              bool
		NextContinuationToken    string
		Contents, CommonPrefixes []entry
	}
	last := token
	for _, key := range s.Keys() {
		rest, matches := strings.CutPrefix(key, prefix)
		name, folded := key, matches && delimiter != "" && strings.Contains(rest, delimiter)
		if folded {
			name = key[:len(prefix)+strings.Index(rest, delimiter)+1]
		}
		if !matches || key <= after || name <= last {
			continue
		}
		if len(page.Contents)+len(page.CommonPrefixes) == pageSize {
			page.IsTruncated, page.NextContinuationToken = true, last
			break
		}
		if last = name; folded {
			page.CommonPrefixes = append(page.CommonPrefixes, entry{Prefix: name})
		} else {
			page.Contents = append(page.Contents, entry{Key: name})
		}
	}
	_ = xml.NewEncoder(w).Encode(page)
}

func (s *Server) deleteBatch(w http.ResponseWriter, body []byte) {
	var batch struct{ Object []entry }
	if err := xml.Unmarshal(body, &batch); err != nil || len(batch.Object) > pageSize {
		Fail(w, http.StatusBadRequest, "MalformedXML")
		return
	}
	for _, o := range batch.Object {
		s.Delete(o.Key)
	}
	_, _ = io.WriteString(w, "<DeleteResult/>")
}
