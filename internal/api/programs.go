package api

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/danielgtaylor/huma/v2"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
	"outcore/internal/cluster/report"
	"outcore/internal/display/picture"
	"outcore/internal/display/picture/sketch"
	"outcore/internal/exec/strided"
)

// ComputeRequest is a program and the values that its client wants back.
type ComputeRequest struct {
	Program
	Names []string `json:"names,omitempty" doc:"Assigned names; the empty name, which is the default, is the last value."`
}

// PictureRequest is a program and the value to draw.
type PictureRequest struct {
	Program
	Name      string `json:"name,omitempty" doc:"An assigned name, if not the last value."`
	Histogram bool   `json:"histogram,omitempty" doc:"Count the values, of any number of axes."`
}

type explainInput struct {
	Verbose bool `query:"verbose" doc:"Add what each pass of the planner did, and the logical graph."`
	Body    JobRequest
}

const (
	pngType        = "image/png"
	warningsHeader = "Outcore-Warnings"
)

func (s *Server) addProgramRoutes() {
	route(s, huma.Operation{
		OperationID: "explain", Method: http.MethodPost, Path: "/explain", Summary: "Show what a run would do and need", SkipValidateBody: true,
	}, s.explain)
	route(s, huma.Operation{
		OperationID: "compute", Method: http.MethodPost, Path: "/compute", Summary: "Run a program, and answer with its values", SkipValidateBody: true,
		Description: "The answer is one .npy after another. Nothing is stored, and hanging up cancels the work. " +
			"The header " + warningsHeader + " has any warnings, as a list in JSON.",
		Responses: answers(npyType),
	}, func(ctx context.Context, in *struct{ Body ComputeRequest }) (*huma.StreamResponse, error) {
		request, err := in.Body.request()
		if err != nil {
			return nil, err
		}
		return s.compute(ctx, request, in.Body.Names)
	})
	route(s, huma.Operation{
		OperationID: "draw", Method: http.MethodPost, Path: "/pictures", Summary: "Draw a heat map, a line or a histogram", SkipValidateBody: true,
		Responses: answers(pngType),
	}, s.draw)
}

func (s *Server) explain(ctx context.Context, in *explainInput) (*reply[report.Explanation], error) {
	request, err := in.Body.request()
	if err != nil {
		return nil, err
	}
	request.KeepGraph = in.Verbose
	planned, err := s.session.Plan(ctx, request)
	if err != nil {
		return nil, fault.Refuse(err)
	}
	return replyWith(report.Explain(planned, in.Verbose), nil)
}

// compute answers with the values of some names, or with the last value.
func (s *Server) compute(ctx context.Context, request client.Request, names []string) (*huma.StreamResponse, error) {
	if len(names) == 0 {
		names = []string{""}
	}
	computed, err := s.session.Compute(ctx, request, names)
	if err != nil {
		return nil, err
	}
	return stream(func(w http.ResponseWriter) error {
		defer computed.Close()
		setWarnings(w, computed.Warnings)
		return s.logged(ctx, writeNPY(w, computed.Streams...))
	}), nil
}

// setWarnings puts the first warnings in a header, as a list in JSON that is all ASCII.
func setWarnings(w http.ResponseWriter, warnings []string) {
	const most, mostCharacters = 8, 600
	var list []string
	for _, warning := range warnings[:min(len(warnings), most)] {
		list = append(list, quoteASCII(report.Brief(warning, mostCharacters)))
	}
	if list != nil {
		w.Header().Set(warningsHeader, "["+strings.Join(list, ", ")+"]")
	}
}

func quoteASCII(text string) string {
	quoted := []byte{'"'}
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < ' ' || unit > '~' || unit == '"' || unit == '\\' {
			quoted = fmt.Appendf(quoted, `\u%04x`, unit)
		} else {
			quoted = append(quoted, byte(unit))
		}
	}
	return string(append(quoted, '"'))
}

func (s *Server) draw(ctx context.Context, in *struct{ Body PictureRequest }) (*huma.StreamResponse, error) {
	request, err := in.Body.request()
	if err != nil {
		return nil, err
	}
	if request.Sketch = sketch.Values; in.Body.Histogram {
		request.Sketch = sketch.Histogram
	}
	computed, err := s.session.Compute(ctx, request, []string{in.Body.Name})
	if err != nil {
		return nil, err
	}
	defer computed.Close()
	s.drawing.Lock()
	defer s.drawing.Unlock()
	var values bytes.Buffer
	if err := computed.Streams[0].Send(&values, computed.Streams[0].Bytes()); err != nil {
		return nil, err
	}
	r := computed.Results[0]
	png, err := picture.Draw(report.Title(request.Program, r), request.Sketch, r.Shape, strided.As[float64](values.Bytes()))
	if err != nil {
		return nil, err
	}
	return stream(func(w http.ResponseWriter) error {
		setWarnings(w, computed.Warnings)
		w.Header().Set("Content-Type", pngType)
		w.Header().Set("Content-Length", strconv.Itoa(len(png)))
		_, err := w.Write(png)
		return err
	}), nil
}
