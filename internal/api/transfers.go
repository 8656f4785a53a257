package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"mime"
	"net"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/negotiation"

	"outcore/internal/base/fault"
	"outcore/internal/cluster/client"
	"outcore/internal/format/arrow"
	"outcore/internal/format/npy"
)

const (
	npyType       = "application/x-npy"
	arrowType     = "application/vnd.apache.arrow.stream"
	arrowFileType = "application/vnd.apache.arrow.file"
)

type downloadInput struct {
	TensorPath
	Slice  string `query:"slice" example:"::2,5:9" doc:"An index of integers and slices, as NumPy writes it."`
	Accept string `header:"Accept" doc:"application/vnd.apache.arrow.stream for Arrow IPC. Anything else gives .npy."`
}

type uploadInput struct {
	TensorPath
	Chunk       []int64 `query:"chunk" doc:"The shape of the blocks, if not whole rows."`
	ChunkBytes  int64   `query:"chunk_bytes" doc:"Their size, in the place of a shape."`
	Key         string  `query:"key" doc:"The column to store, of an Arrow table that has several."`
	ContentType string  `header:"Content-Type" doc:"One of Arrow's types for Arrow IPC. Anything else is read as .npy."`

	body   io.Reader
	length int64 // or 0 if it is not known
}

// Resolve takes the body as a stream, which huma would read whole.
func (in *uploadInput) Resolve(ctx huma.Context) []error {
	in.body = ctx.BodyReader()
	in.length, _ = strconv.ParseInt(ctx.Header("Content-Length"), 10, 64)
	return nil
}

func (s *Server) addTransferRoutes() {
	route(s, huma.Operation{
		OperationID: "download-tensor", Method: http.MethodGet, Path: "/tensors/{name}", Summary: "Read a stored tensor, or a slice of it",
		Responses: answers(npyType, arrowType),
	}, s.download)
	route(s, huma.Operation{
		OperationID: "upload-tensor", Method: http.MethodPut, Path: "/tensors/{name}", Summary: "Store a tensor",
		Description: "The name gets the new tensor once all of it is on disk. An upload that breaks off leaves nothing.",
		RequestBody: &huma.RequestBody{Required: true, Content: binaryContent(npyType, arrowType, arrowFileType)},
	}, s.upload)
}

func (s *Server) download(ctx context.Context, in *downloadInput) (*huma.StreamResponse, error) {
	elements, err := s.session.Download(ctx, in.name(), in.Slice)
	if err != nil {
		return nil, err
	}
	write := func(w http.ResponseWriter) error { return writeNPY(w, elements) }
	if negotiation.SelectQValueFast(in.Accept, []string{npyType, arrowType}) == arrowType {
		if err = arrow.CheckColumn(elements.DType, elements.Shape); err != nil {
			err = problemf(http.StatusNotAcceptable, "@%s cannot be sent as Arrow, so ask for %s: %v", in.name(), npyType, err)
		}
		write = func(w http.ResponseWriter) error {
			w.Header().Set("Content-Type", arrowType)
			return arrow.WriteStream(w, elements.DType, elements.Shape, elements.Send)
		}
	}
	if err == nil {
		err = elements.Fill()
	}
	if err != nil {
		elements.Close()
		return nil, err
	}
	return stream(func(w http.ResponseWriter) error {
		defer elements.Close()
		return s.logged(ctx, write(w))
	}), nil
}

// logged logs why an answer that had begun was broken off, unless its client is the reason.
func (s *Server) logged(ctx context.Context, err error) error {
	if err != nil && ctx.Err() == nil && !errors.As(err, new(*net.OpError)) {
		s.log.Warn("a download was broken off", "error", err)
	}
	return err
}

// writeNPY answers with one .npy after another, and closes each stream once it is sent.
func writeNPY(w http.ResponseWriter, streams ...*client.Stream) error {
	var length int64
	for _, s := range streams {
		length += int64(len(npy.Header(s.DType, s.Shape))) + s.Bytes()
	}
	w.Header().Set("Content-Type", npyType)
	w.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	for _, s := range streams {
		if _, err := w.Write(npy.Header(s.DType, s.Shape)); err != nil {
			return err
		} else if err := s.Send(w, s.Bytes()); err != nil {
			return err
		}
		s.Close()
	}
	return nil
}

func (s *Server) upload(ctx context.Context, in *uploadInput) (*reply[client.Tensor], error) {
	err := checkChunk(in.Chunk, in.ChunkBytes)
	if err != nil {
		return nil, err
	}
	file := client.Upload{Name: in.name(), Key: in.Key, Body: in.body, Bytes: in.length, Chunk: in.Chunk, ChunkBytes: in.ChunkBytes}
	if mediaType, _, _ := mime.ParseMediaType(in.ContentType); mediaType == arrowType || mediaType == arrowFileType {
		file.Ending = ".arrow"
		err = s.session.ReceiveFile(ctx, file)
	} else {
		file.Ending = ".npy"
		err = s.receiveNPY(ctx, file)
	}
	if err != nil {
		return nil, err
	}
	return replyWith(s.session.Info(ctx, "@"+file.Name))
}

// receiveNPY stores a .npy as it arrives, if its elements are in the order and the form of the blocks.
func (s *Server) receiveNPY(ctx context.Context, file client.Upload) error {
	var header bytes.Buffer
	array, err := npy.ReadHeader(io.TeeReader(file.Body, &header), file.Bytes)
	if err != nil {
		return fault.Refusef("the upload: %w", err)
	}
	if array.BigEndian || array.Stored.Order != nil || file.Chunk != nil || file.ChunkBytes != 0 || file.Key != "" {
		file.Body, file.Bytes = io.MultiReader(&header, io.LimitReader(file.Body, array.Bytes())), array.Bytes()
		return s.session.ReceiveFile(ctx, file)
	}
	return s.session.Receive(ctx, file.Name, array.Stored.DType, array.Stored.Shape, file.Body)
}
