package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"outcore/internal/cluster/job"
	"outcore/internal/format"
)

// ErrNotShared says that a confined session may not open a path.
var ErrNotShared = errors.New("not under a --share")

// checkPlaces refuses a request whose sources or destinations are out of bounds, before anything is opened.
func (s *Session) checkPlaces(ctx context.Context, request Request) error {
	for _, source := range request.Sources {
		if err := s.checkPlace(source); err != nil {
			return err
		}
	}
	for _, d := range request.Outputs {
		if err := s.checkPlace(d.Place); err != nil {
			return err
		}
	}
	return s.checkLeases(ctx, request.Outputs)
}

func (s *Session) checkPlace(place string) error {
	if !s.Confined || strings.HasPrefix(place, "@") {
		return nil
	}
	address, err := format.Parse(place)
	if err != nil && address.Path == "" {
		return err
	}
	if !address.Under(s.Shares) || !address.Contained(s.Shares) { // before any word of what is there
		return fmt.Errorf("%.200s is %w of this server", place, ErrNotShared)
	}
	return err
}

// checkFiles refuses a job that touches files out of bounds, such as the group around a destination.
func (s *Session) checkFiles(spec *job.Spec) error {
	var files []*format.Address
	for _, input := range spec.Inputs {
		files = append(files, input.File)
	}
	for _, o := range spec.Outputs {
		files = append(files, o.File)
	}
	for _, file := range files {
		if s.Confined && file != nil && !file.Under(s.Shares) {
			return fmt.Errorf("%v, or what belongs to it, is %w of this server", file, ErrNotShared)
		}
	}
	return nil
}

// Source describes a stored tensor, or a file that the session may open, as a job's input.
func (s *Session) Source(ctx context.Context, source string) (job.Input, error) {
	if err := s.checkPlace(source); err != nil {
		return job.Input{}, err
	}
	return s.input(ctx, source)
}
