package safetensors

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"outcore/internal/format"
)

// A checkpoint in shards has an index in JSON, whose weight_map gives the name of the file that has each key.

func init() {
	format.Register(format.Codec{Open: openCheckpoint, List: listCheckpoint, Parts: shardPaths}, ".index.json")
}

// readIndex returns the path of the shard that has each key.
func readIndex(ctx context.Context, a format.Address) (paths map[string]string, err error) {
	var document struct {
		Weights map[string]string `json:"weight_map"`
	}
	_, err = format.FromFile(func(f *format.File, _ string) (format.Source, error) {
		text, err := f.Metadata(0, f.Size)
		if err != nil {
			return nil, err
		} else if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &document); err != nil {
			return nil, fmt.Errorf("it is not the index of a checkpoint: %w", err)
		} else if len(document.Weights) == 0 {
			return nil, errors.New("it is not the index of a checkpoint: it has no weight_map")
		}
		return nil, f.Close()
	})(ctx, a)
	if err != nil {
		return nil, err
	}
	for key, name := range document.Weights {
		if !strings.HasSuffix(strings.ToLower(name), ending) {
			return nil, fmt.Errorf("its shard %.200q is not a %s file; PyTorch's pickles are not supported", name, ending)
		} else if document.Weights[key], err = a.Beside(name); err != nil {
			return nil, err
		}
	}
	return document.Weights, nil
}

func shardPaths(ctx context.Context, a format.Address) []string {
	paths, _ := readIndex(ctx, a) // opening it reports the error
	return slices.Compact(slices.Sorted(maps.Values(paths)))
}

func listCheckpoint(ctx context.Context, a format.Address) (*format.Container, error) {
	paths, err := readIndex(ctx, a)
	if err != nil {
		return nil, err
	}
	return format.ListIndexed(ctx, paths)
}

// openCheckpoint opens only the shard that has the key, so the others may be absent.
func openCheckpoint(ctx context.Context, a format.Address) (format.Source, error) {
	paths, err := readIndex(ctx, a)
	if err != nil {
		return nil, err
	} else if a.Key != "" {
		keys := slices.Sorted(maps.Keys(paths))
		return format.Choose(a.Key, keys, func(int) (format.Source, error) {
			return format.Open(ctx, format.Address{Path: paths[a.Key], Key: a.Key})
		})
	}
	c, err := format.ListIndexed(ctx, paths)
	if err != nil {
		return nil, err
	}
	source, err := format.Choose("", c.Keys, c.Open)
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return source, nil
}
