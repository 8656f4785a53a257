package hdf5

import (
	"strings"

	"outcore/internal/format"
)

// Entry is a dataset or a group, by one of its paths. That of the root is empty.
type Entry struct {
	Path string
	// Address tells the object from all others in the file.
	Address int64
	// Err is why a link, which may lead to a dataset, cannot be followed.
	Err error
}

// Tree is what a file holds. A group is there once, and a dataset once for each link to it in those groups.
type Tree struct{ Datasets, Groups []Entry }

type objectKind int

const (
	unseen objectKind = iota
	datasetObject
	otherObject
)

type walker struct {
	*File
	Tree
	kinds map[int64]objectKind
	// The walk counts what it has read, as a damaged file can make much of few bytes.
	links, nameBytes int
	headerBytes      int64
}

// Walk lists a file: each group's datasets, and then the groups in it.
func (f *File) Walk() (_ Tree, err error) {
	defer catch(&err)
	w := &walker{File: f, Tree: Tree{Groups: []Entry{{Address: f.root}}}, kinds: map[int64]objectKind{f.root: otherObject}}
	if !f.object(f.root).isGroup() {
		damaged("its root is not a group")
	}
	for i := 0; i < len(w.Groups); i++ {
		group := w.Groups[i]
		for _, l := range f.object(group.Address).links() {
			e := Entry{Path: strings.TrimPrefix(group.Path+"/"+l.name, "/")}
			if w.links, w.nameBytes = w.links+1, w.nameBytes+len(e.Path); w.links > maxLinks || w.nameBytes > maxNameBytes {
				return Tree{}, errTooManyLinks
			}
			if e.Err = w.add(group.Address, l, e); e.Err != nil {
				w.Datasets = append(w.Datasets, e)
			}
			if w.headerBytes > 2*f.raw.Size {
				damaged("the headers of its objects overlap")
			}
		}
	}
	return w.Tree, nil
}

// add adds what a link leads to. A group is left for a hard link to add, so that it has its own path.
func (w *walker) add(group int64, l link, e Entry) (err error) {
	defer catch(&err)
	if e.Address = w.follow(group, l, new(int)); e.Address == undefined {
		return nil
	}
	if w.kinds[e.Address] == unseen {
		o := w.object(e.Address)
		if o.isGroup() && l.kind != hardLink {
			return nil
		} else if w.headerBytes, w.kinds[e.Address] = w.headerBytes+o.size, otherObject; o.isGroup() {
			w.Groups = append(w.Groups, e)
		} else if o.has(layoutMessage) {
			w.kinds[e.Address] = datasetObject
		}
	}
	if w.kinds[e.Address] == datasetObject {
		w.Datasets = append(w.Datasets, e)
	}
	return nil
}

// GroupAttributes returns the attributes of each of some groups that has any, after an edit, by its path.
func (f *File) GroupAttributes(groups []Entry, edit func([]format.TypedAttribute) []format.TypedAttribute) (_ map[string]format.Attributes, err error) {
	defer catch(&err)
	all, room := map[string]format.Attributes{}, int64(format.MaxAttributeBytes)
	for _, group := range groups {
		if attributes := edit(f.typed(f.object(group.Address).attributes(), &room)); len(attributes) > 0 {
			all[group.Path] = format.AttributesOf(attributes)
		}
	}
	return all, nil
}
