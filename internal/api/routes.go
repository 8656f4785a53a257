package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/danielgtaylor/huma/v2/casing"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"outcore/internal/base/fault"
)

func (s *Server) addRoutes() {
	s.addJobRoutes()
	s.addProgramRoutes()
	s.addTensorRoutes()
	s.addTransferRoutes()
	s.addLeaseRoutes()
	s.addSessionRoutes()
	s.addServiceRoutes()
	s.addWatchingRoutes()
}

const jsonType = "application/json"

func newAPI(mux *http.ServeMux, version string) huma.API {
	const scheme = "token"
	return humago.New(mux, huma.Config{
		OpenAPI: &huma.OpenAPI{
			Info: &huma.Info{Title: "outcore", Version: version, Description: "Run NumPy programs on tensors larger than memory."},
			Components: &huma.Components{
				Schemas:         huma.NewMapRegistry("#/components/schemas/", newSchemaNamer()),
				SecuritySchemes: map[string]*huma.SecurityScheme{scheme: {Type: "http", Scheme: "bearer"}},
			},
			Security: []map[string][]string{{scheme: {}}},
		},
		Formats:                      map[string]huma.Format{jsonType: {Marshal: huma.DefaultJSONFormat.Marshal, Unmarshal: decodeJSON}},
		RejectUnknownQueryParameters: true,
	})
}

// newSchemaNamer names a schema after its type, and after its package too if another type has taken that name.
func newSchemaNamer() func(t reflect.Type, hint string) string {
	named := map[string]reflect.Type{}
	return func(t reflect.Type, hint string) string {
		name := huma.DefaultSchemaNamer(t, hint)
		for t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if other := named[name]; t.Kind() == reflect.Struct && other != nil && other != t {
			return casing.Camel(path.Base(t.PkgPath())) + name
		} else if t.Kind() == reflect.Struct {
			named[name] = t
		}
		return name
	}
}

// decodeJSON reads one value, whatever byte order mark it has, and refuses a field that it does not know.
func decodeJSON(data []byte, value any) error {
	decoder := json.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(value); err != nil {
		return err
	} else if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("there is more after the JSON value")
	}
	return nil
}

// route defines a route. Its path is relative to the prefix, and its errors are answered as a Problem.
func route[I, O any](s *Server, op huma.Operation, handler func(context.Context, *I) (*O, error)) {
	// A tensor or a job that is not there is "not found" if the URL names it, and else a fault of the body.
	namedByURL := op.Method == http.MethodGet || strings.Contains(op.Path, "{")
	op.Path = prefix + op.Path
	if _, hasJSON := reflect.TypeFor[I]().FieldByName("Body"); hasJSON {
		op.BodyReadTimeout = -1 // the exchange keeps the time
		op.Middlewares = append(op.Middlewares, s.holdBody)
		if op.MaxBodyBytes == 0 {
			op.MaxBodyBytes = maxBodyBytes
		}
	}
	huma.Register(s.api, op, func(ctx context.Context, input *I) (*O, error) {
		output, err := func() (_ *O, err error) {
			defer fault.Contain(&err)
			return handler(ctx, input)
		}()
		if err == nil {
			return output, nil
		}
		problem := problemOf(err, namedByURL)
		if problem.Status == http.StatusInternalServerError && ctx.Err() == nil {
			s.log.Warn("a request failed", "route", op.OperationID, "error", err)
		}
		return nil, huma.ErrorWithHeaders(problem, problem.headers())
	})
}

// reply is an answer in JSON.
type reply[T any] struct{ Body T }

func replyWith[T any](body T, err error) (*reply[T], error) { return &reply[T]{body}, err }

// stream is an answer of bytes. If write fails, the connection is broken, so that no client takes a part for the whole.
func stream(write func(w http.ResponseWriter) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		if _, w := humago.Unwrap(ctx); write(w) != nil {
			panic(http.ErrAbortHandler)
		}
	}}
}

// answers describes an answer of bytes, in one of some media types.
func answers(mediaTypes ...string) map[string]*huma.Response {
	return map[string]*huma.Response{"200": {Description: "OK", Content: binaryContent(mediaTypes...)}}
}

func binaryContent(mediaTypes ...string) map[string]*huma.MediaType {
	content := map[string]*huma.MediaType{}
	for _, mediaType := range mediaTypes {
		content[mediaType] = &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
	}
	return content
}

// answersEither describes an answer in JSON that is an A or a B.
func answersEither[A, B any](s *Server) map[string]*huma.Response {
	schemas := s.api.OpenAPI().Components.Schemas
	either := &huma.Schema{AnyOf: []*huma.Schema{schemas.Schema(reflect.TypeFor[A](), true, ""), schemas.Schema(reflect.TypeFor[B](), true, "")}}
	return map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{jsonType: {Schema: either}}}}
}
