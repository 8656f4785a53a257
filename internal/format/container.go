package format

import (
	"context"
	"errors"
	"fmt"
	"io"

	"outcore/chunk"
)

// Container is an open file or folder that holds tensors by key. Its index has been read once, so opening each of
// thousands of keys is cheap. Its functions are safe for concurrent use.
//
// Coordinates need no word from a format: as in xarray, they are the keys that are named like a dimension, or in an
// attribute "coordinates".
type Container struct {
	// Keys are in the file's own order. One inside a group has the group's path and a slash before it.
	Keys []string
	// Attributes are those of each group that has any, by its path. The file's own are under "".
	Attributes map[string]Attributes
	// Open opens Keys[i], whose dimension names and attributes Describe then gives. The sources share what the container
	// has open, so either it or one of them is closed, and not both. A key that is no tensor gives ErrNotNumbers.
	Open func(i int) (Source, error)
	// Text reads Keys[i] if it holds strings, and else returns nil. A format without strings leaves it nil.
	Text func(ctx context.Context, i int) (*Text, error)
	// Find adds a key to a container from Codec.Unlisted, if there is one. It must not be called beside any other function.
	Find func(key string) (i int, found bool)
	io.Closer
}

// Text is an array of strings, such as the names along a dimension. No program computes on it, but it can be copied.
type Text struct {
	Shape       chunk.Shape `json:"shape"`
	Values      []string    `json:"values"` // in C order, and of at most MaxMetadata bytes in all
	Description Description `json:"description,omitzero"`
}

// ErrNoKeys is the error of List for what is one tensor without a key.
var ErrNoKeys = errors.New("it holds one tensor, and no keys")

// List opens the file or folder at an address's path as a whole.
func List(ctx context.Context, a Address) (*Container, error) {
	c, err := a.codec()
	if err != nil {
		return nil, err
	}
	var container *Container
	if c.Sharded && a.isPattern() {
		c.List = listPatternOfShards
	}
	if a.Key, err = "", ErrNoKeys; c.List != nil {
		container, err = c.List(ctx, a)
	}
	if err != nil {
		return nil, a.reading(err)
	}
	return container, nil
}

// InFile makes a codec's Open and List from a function that reads the index of an open file. It need not set Closer.
func InFile(index func(f *File) (*Container, error)) Codec {
	return Codec{
		Open: FromFile(func(f *File, key string) (Source, error) {
			c, err := index(f)
			if err != nil {
				return nil, err
			}
			return Choose(key, c.Keys, c.Open)
		}),
		List: func(ctx context.Context, a Address) (c *Container, err error) {
			_, err = FromFile(func(f *File, _ string) (_ Source, err error) {
				if c, err = index(f); err == nil {
					c.Closer, c.Open = f, contained(c.Open)
				}
				return nil, err
			})(ctx, a)
			return c, err
		},
	}
}

// contained turns a panic on bad input into an error, as FromFile does.
func contained(open func(i int) (Source, error)) func(int) (Source, error) {
	return func(i int) (source Source, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				source, err = nil, fmt.Errorf("it is malformed: %v", cause)
			}
		}()
		return open(i)
	}
}
