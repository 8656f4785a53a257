package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"syscall"

	"github.com/danielgtaylor/huma/v2"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/lang"
	"outcore/store"
)

// Problem is the one form of every error.
type Problem struct {
	Message   string `json:"error" doc:"The whole message, as the submit command prints it."`
	Status    int    `json:"status" doc:"The HTTP status."`
	Code      string `json:"code" doc:"The status in a word, such as refused or not_found."`
	Cause     string `json:"cause" doc:"The message without the place."`
	Place     *Place `json:"place,omitempty" doc:"Where in the program the fault is, if it is in one."`
	Exception string `json:"exception,omitempty" doc:"The exception that NumPy raises for it, if that is known."`
}

// Place is a position in a program.
type Place struct {
	Line   int `json:"line" doc:"From 1."`
	Column int `json:"column" doc:"In characters, from 1."`
	Offset int `json:"offset" doc:"In bytes of UTF-8 from the start of the program, from 0."`
}

func (p *Problem) Error() string { return p.Message }

// GetStatus makes a Problem a huma.StatusError.
func (p *Problem) GetStatus() int { return p.Status }

var codes = map[int]string{
	http.StatusBadRequest: "malformed", http.StatusUnauthorized: "unauthorized", http.StatusForbidden: "forbidden",
	http.StatusNotFound: "not_found", http.StatusMethodNotAllowed: "method_not_allowed", http.StatusNotAcceptable: "not_acceptable",
	http.StatusRequestTimeout: "timeout", http.StatusConflict: "conflict", http.StatusRequestEntityTooLarge: "too_large",
	http.StatusUnsupportedMediaType: "unsupported_media_type", http.StatusUnprocessableEntity: "refused",
	http.StatusInternalServerError: "failed", http.StatusServiceUnavailable: "unavailable", http.StatusInsufficientStorage: "no_space",
}

func problemf(status int, format string, args ...any) *Problem {
	message := fmt.Sprintf(format, args...)
	return &Problem{Message: message, Status: status, Code: codes[status], Cause: message}
}

// problemOf describes an error. What is not there is "not found" only if the URL names it.
func problemOf(err error, namedByURL bool) *Problem {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	}
	problem := problemf(statusOf(err, namedByURL), "%v", err)
	if inProgram, ok := errors.AsType[*lang.Error](err); ok {
		problem.Cause, problem.Place = inProgram.Err.Error(), &Place{Offset: inProgram.At}
		problem.Place.Line, problem.Place.Column = inProgram.Position()
	}
	var raised interface{ Exception() string }
	if errors.As(err, &raised) {
		problem.Exception = raised.Exception()
	}
	return problem
}

func statusOf(err error, namedByURL bool) int {
	missing := errors.Is(err, store.ErrNoTensor) || errors.Is(err, kv.ErrMissing) || errors.Is(err, fs.ErrNotExist)
	switch {
	case errors.Is(err, client.ErrNotShared):
		return http.StatusForbidden
	case errors.Is(err, client.ErrKeyReused):
		return http.StatusConflict
	case errors.Is(err, syscall.ENOSPC):
		return http.StatusInsufficientStorage
	case errors.Is(err, job.ErrTooMany), errors.Is(err, context.Canceled), errors.Is(err, wire.ErrNoWorker), kv.Unavailable(err):
		return http.StatusServiceUnavailable
	case !fault.IsRefusal(err):
		return http.StatusInternalServerError
	case missing && namedByURL:
		return http.StatusNotFound
	}
	return http.StatusUnprocessableEntity
}

func (p *Problem) headers() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"WWW-Authenticate": {"Bearer"}}
	case http.StatusServiceUnavailable:
		return http.Header{"Retry-After": {"1"}}
	}
	return http.Header{}
}

// write answers with a problem, outside any route.
func (p *Problem) write(w http.ResponseWriter) {
	for name, values := range p.headers() {
		w.Header().Set(name, values[0])
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the client may have gone
}

func init() { huma.NewError = problemOfRequest }

// problemOfRequest describes what huma finds wrong with a request before a handler sees it.
func problemOfRequest(status int, message string, causes ...error) huma.StatusError {
	const mostCauses = 5
	var details []string
	for _, cause := range causes[:min(len(causes), mostCauses)] {
		if problem, ok := errors.AsType[*Problem](cause); ok {
			return problem
		} else if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok { // its Value may be the whole body
			details = append(details, fmt.Sprintf("%.80s: %.200s", detail.Location, detail.Message))
		} else if cause != nil {
			details = append(details, cause.Error())
		}
	}
	if status == http.StatusUnprocessableEntity || status == http.StatusInternalServerError {
		status, message = http.StatusBadRequest, "the request is malformed"
	}
	return problemf(status, "%s", strings.TrimSuffix(message+": "+strings.Join(details, "; "), ": "))
}

// slowBody is the error of a body that did not arrive in time, or else the error itself.
func slowBody(err error) error {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return problemf(http.StatusRequestTimeout, "the body arrived too slowly, and was cut off")
	}
	return err
}
