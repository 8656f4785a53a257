package format

import (
	"path"
	"strings"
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
