package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"outcore/internal/format"
	"outcore/internal/format/objects"
)

// Spark, Dask and pyarrow write a table as a folder of parts, perhaps in a subfolder for each value of a column.

// maxFolderDepth ends a circle of links.
const maxFolderDepth = 16

// findParts returns the files of the folder at a path, in pyarrow's order.
func findParts(ctx context.Context, path string) (parts []string, err error) {
	visited := 0
	var walk func(folder string, depth int) error
	walk = func(folder string, depth int) error {
		bucket, err := objects.At(folder)
		if err != nil {
			return err
		}
		names, err := bucket.List(ctx, "")
		for i := 0; i < len(names) && err == nil; i++ {
			switch path := folder + "/" + names[i]; {
			case names[i] == "_delta_log":
				err = errors.New("it is a Delta Lake table, whose log says which parts count; that is not supported")
			case names[i][0] == '_' || names[i][0] == '.': // such as _SUCCESS, _metadata and checksums
			case visited >= 2*format.MaxFiles || len(parts) == format.MaxFiles || depth > maxFolderDepth:
				err = fmt.Errorf("a folder may have up to %d parts, in %d levels of folders", format.MaxFiles, maxFolderDepth)
			case isFolder(path):
				visited++
				err = walk(path, depth+1)
			default:
				parts = append(parts, path)
			}
		}
		return err
	}
	err = walk(path, 0)
	slices.Sort(parts)
	return parts, err
}

// isFolder tells a folder from a part. A listing of S3 does not, but there a partition is named COLUMN=VALUE.
func isFolder(path string) bool {
	if objects.IsS3(path) {
		name := path[strings.LastIndex(path, "/"):]
		return strings.Contains(name, "=") && !slices.ContainsFunc(endings, func(e string) bool { return strings.HasSuffix(name, e) })
	}
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// partsInstead returns the parts of the folder at an address that has failed to open as a file, or else that failure.
func partsInstead(ctx context.Context, a format.Address, failure error) ([]string, error) {
	inS3 := objects.IsS3(a.Path)
	if inS3 && !errors.Is(failure, fs.ErrNotExist) || !inS3 && !isFolder(a.Path) {
		return nil, failure
	}
	parts, err := findParts(ctx, a.Path)
	switch {
	case err != nil || len(parts) > 0:
		return parts, err
	case inS3:
		return nil, failure
	}
	return nil, errors.New("it is a folder without any Parquet file")
}

func partPaths(ctx context.Context, a format.Address) []string {
	parts, _ := partsInstead(ctx, a, nil) // opening it reports the error
	return parts
}

func openTable(ctx context.Context, a format.Address) (format.Source, error) {
	source, err := format.FromFile(openColumn)(ctx, a)
	if err == nil {
		return source, nil
	}
	parts, err := partsInstead(ctx, a, err)
	if err != nil {
		return nil, err
	}
	return joinParts(ctx, a, parts)
}

func joinParts(ctx context.Context, a format.Address, parts []string) (format.Source, error) {
	return format.Join(ctx, a, parts, func(ctx context.Context, part format.Address) (format.Source, error) {
		source, err := format.FromFile(openColumn)(ctx, part)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", part.Path, err)
		}
		return source, nil
	})
}

// listTable gives a folder the keys of its first part.
func listTable(ctx context.Context, a format.Address) (*format.Container, error) {
	listFile := format.InFile(listColumns).List
	c, err := listFile(ctx, a)
	if err == nil {
		return c, nil
	}
	parts, err := partsInstead(ctx, a, err)
	if err != nil {
		return nil, err
	} else if c, err = listFile(ctx, format.Address{Path: parts[0]}); err != nil {
		return nil, fmt.Errorf("%s: %w", parts[0], err)
	} else if err := c.Close(); err != nil {
		return nil, err
	}
	c.Closer, c.Open = io.NopCloser(nil), func(i int) (format.Source, error) {
		return joinParts(ctx, format.Address{Key: c.Keys[i]}.Sparing(), parts)
	}
	return c, nil
}
