package format

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
)

// shards is files that each hold some of the keys of one checkpoint, or that each hold a part of every key.
type shards struct {
	paths   []string
	files   []*Container
	own     []io.Closer // of each file
	keys    []string
	holders map[string][]holder
}

// holder is where a key is: in which file, and which of its keys it is there.
type holder struct{ file, key int }

func openShards(ctx context.Context, paths []string) (*shards, error) {
	s := &shards{paths: paths, holders: map[string][]holder{}}
	for i, path := range paths {
		c, err := List(ctx, Address{}.member(path, i))
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		f := c.Closer.(*File) // a sharded format is InFile
		s.files, s.own, f.Closer = append(s.files, c), append(s.own, f.Closer), s
		for k, key := range c.Keys {
			if s.holders[key] == nil {
				s.keys = append(s.keys, key)
			}
			s.holders[key] = append(s.holders[key], holder{i, k})
		}
	}
	return s, nil
}

// Close closes every file. So does closing any source.
func (s *shards) Close() error {
	own := s.own
	s.own = nil
	return closeAll(own)
}

// open opens a key in the one file that has it, or joins its parts if all have it.
func (s *shards) open(ctx context.Context, holders []holder) (Source, error) {
	if len(holders) != 1 && len(holders) != len(s.files) {
		return nil, fmt.Errorf("%s and %s both have the key, and not every file does; narrow the pattern to one checkpoint",
			s.paths[holders[0].file], s.paths[holders[1].file])
	}
	var parts []Source
	for _, h := range holders {
		part, err := s.files[h.file].Open(h.key)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.paths[h.file], err)
		}
		parts = append(parts, part)
	}
	if len(parts) == 1 {
		return parts[0], nil
	}
	return joinAlong(ctx, s.paths, parts, 0, false)
}

func (s *shards) container(ctx context.Context) *Container {
	open := func(i int) (Source, error) { return s.open(ctx, s.holders[s.keys[i]]) }
	return &Container{Keys: s.keys, Attributes: s.files[0].Attributes, Open: open, Closer: s}
}

func listPatternOfShards(ctx context.Context, a Address) (*Container, error) {
	paths, err := a.files(ctx)
	if err != nil {
		return nil, err
	}
	s, err := openShards(ctx, paths)
	if err != nil {
		return nil, err
	}
	return s.container(ctx), nil
}

// openSharded opens a key of a pattern. Files of one tensor each need no key, and are joined whatever they call it.
func openSharded(ctx context.Context, a Address, paths []string) (source Source, err error) {
	s, err := openShards(ctx, paths)
	if err != nil {
		return nil, err
	}
	if a.Key == "" && !slices.ContainsFunc(s.files, func(c *Container) bool { return len(c.Keys) != 1 }) {
		holders := make([]holder, len(paths))
		for i := range holders {
			holders[i].file = i
		}
		source, err = s.open(ctx, holders)
	} else {
		source, err = Choose(a.Key, s.keys, s.container(ctx).Open)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return source, nil
}

// ListIndexed opens a checkpoint whose index gives the path of the file that has each key.
func ListIndexed(ctx context.Context, index map[string]string) (*Container, error) {
	s, err := openShards(ctx, slices.Compact(slices.Sorted(maps.Values(index))))
	if err != nil {
		return nil, err
	}
	s.keys = slices.Sorted(maps.Keys(index))
	for _, key := range s.keys {
		s.holders[key] = slices.DeleteFunc(s.holders[key], func(h holder) bool { return s.paths[h.file] != index[key] })
		if len(s.holders[key]) == 0 {
			return nil, errors.Join(fmt.Errorf("it puts %.200q in %s, which has no such key", key, index[key]), s.Close())
		}
	}
	return s.container(ctx), nil
}
