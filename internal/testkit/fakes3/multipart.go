package fakes3

import (
	"crypto/rand"
	"encoding/xml"
	"fmt"
	"net/http"
	"strconv"
)

// Uploads returns how many multipart uploads have begun, and have been neither completed nor aborted.
func (s *Server) Uploads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.uploads)
}

// multipart serves the requests of a multipart upload.
func (s *Server) multipart(w http.ResponseWriter, r *http.Request, body []byte) {
	if whole, completed := s.updateUpload(w, r, body); completed {
		s.Put(Key(r), whole)
		_, _ = fmt.Fprintf(w, "<CompleteMultipartUploadResult><Bucket>%s</Bucket></CompleteMultipartUploadResult>", Bucket)
	}
}

func (s *Server) updateUpload(w http.ResponseWriter, r *http.Request, body []byte) (whole []byte, completed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	query := r.URL.Query()
	id := query.Get("uploadId")
	var listed struct{ Part []struct{ PartNumber int } }
	switch {
	case query.Has("uploads"):
		id = rand.Text()
		s.uploads[id] = map[int][]byte{}
		_, _ = fmt.Fprintf(w, "<InitiateMultipartUploadResult><UploadId>%s</UploadId></InitiateMultipartUploadResult>", id)
	case s.uploads[id] == nil:
		Fail(w, http.StatusNotFound, "NoSuchUpload")
	case r.Method == http.MethodPut:
		number, _ := strconv.Atoi(query.Get("partNumber"))
		s.uploads[id][number] = body
		w.Header().Set("ETag", `"part"`)
	case r.Method == http.MethodDelete:
		delete(s.uploads, id)
		w.WriteHeader(http.StatusNoContent)
	case xml.Unmarshal(body, &listed) != nil:
		Fail(w, http.StatusBadRequest, "MalformedXML")
	default:
		for _, part := range listed.Part {
			whole = append(whole, s.uploads[id][part.PartNumber]...)
		}
		delete(s.uploads, id)
		return whole, true
	}
	return nil, false
}
