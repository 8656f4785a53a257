package format

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"outcore/chunk"
)

// ZarrPlace is what is settled about a Zarr destination when its job is submitted. It is kept in the job's record.
type ZarrPlace struct {
	Version int `json:"version"`
	// Group is the outermost group that holds the array, or is to, and Member is the array's path in it.
	Group  string `json:"group,omitempty"`
	Member string `json:"member,omitempty"`
	// Staging is the folder of a local member's temporary one: the nearest to it that existed.
	Staging string `json:"staging,omitempty"`
	// Replaces is a key like those of the chunks that an array in S3 had before.
	Replaces string `json:"replaces,omitempty"`
	// EveryKey says that it is one of the arrays of a destination that takes every key of a dataset.
	EveryKey bool `json:"every_key,omitempty"`

	Codec string `json:"codec,omitempty"`
	// Sharded says that each of the draft's chunks is a shard. The chunks in it have the shape Inner if that has their rank,
	// and else about InnerBytes.
	Sharded    bool        `json:"sharded,omitempty"`
	Inner      chunk.Shape `json:"inner,omitempty"`
	InnerBytes int64       `json:"inner_bytes,omitempty"`
}

// Groups returns the paths of the groups around the array, from the outermost.
func (p *ZarrPlace) Groups() (groups []string) {
	if p == nil || p.Group == "" {
		return nil
	}
	group := p.Group
	for name := range strings.SplitSeq(p.Member, "/") {
		groups, group = append(groups, group), group+"/"+name
	}
	return groups
}

// Name returns the array's name in its own group.
func (p *ZarrPlace) Name() string { return path.Base(p.Member) }

// folders returns all those that are written in, besides the array's own.
func (p *ZarrPlace) folders() []string {
	if p.Staging == "" {
		return p.Groups()
	}
	return append(p.Groups(), p.Staging)
}

// ZarrOptions are a user's choices for Zarr destinations.
type ZarrOptions struct {
	Version    int         `json:"version,omitempty" doc:"2 or 3. Without it, that of the array's group, or 3."`
	Codec      string      `json:"codec,omitempty" doc:"zstd, gzip, blosc, blosc-lz4 or none, and perhaps a level, as in zstd:7."`
	Shard      chunk.Shape `json:"shard,omitempty" doc:"The shape of the shards in which chunks are kept."`
	ShardBytes int64       `json:"shard_bytes,omitempty" doc:"Their size, in the place of a shape."`
}

// isZarrFolder reports whether a local folder has Zarr's metadata.
func isZarrFolder(folder string) bool {
	return slices.ContainsFunc([]string{"zarr.json", ".zarray", ".zgroup"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(folder, name))
		return err == nil
	})
}

// InZarr reports whether a path is a Zarr folder or lies in one: by a name along it, or by what is on this disk.
func InZarr(place string) bool {
	return strings.Contains(strings.ToLower(place)+"/", ZarrEnding+"/") || !(Address{Path: place}).Remote() && isZarrFolder(NearestExisting(place))
}

// isUnnamedZarr reports whether an address is to be taken for Zarr although its ending does not say so. A remote one
// cannot be looked at here, and nothing else is without an ending there.
func (a Address) isUnnamedZarr() bool {
	_, unknown := a.codec()
	switch {
	case a.Chunked():
		return false
	case a.Remote():
		return unknown != nil
	case unknown != nil && a.isPattern():
		paths, _ := a.matches(context.Background()) // opening it reports a malformed one
		return len(paths) > 0 && isZarrFolder(paths[0])
	}
	return isZarrFolder(a.Path) || unknown != nil && InZarr(a.Path)
}
