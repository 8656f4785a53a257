package hdf5

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The kinds of link.
const (
	hardLink     = 0
	softLink     = 1
	externalLink = 64
)

// link is a name in a group.
type link struct {
	name        string
	kind, order int64 // order is that of creation, if the group tracks it
	address     int64 // of a hard link's object
	target      string
}

const (
	// maxLinks and maxNameBytes bound a listing.
	maxLinks     = 200_000
	maxNameBytes = 8 << 20
	// maxHops is how many soft links one path may lead through, as in the HDF5 library.
	maxHops = 16
)

var errTooManyLinks = fmt.Errorf("it has more links than can be listed, which is %d with %d bytes of names; pick a dataset as PATH:KEY", maxLinks, maxNameBytes)

func (o *object) isGroup() bool { return o.has(symbolTableMessage) || o.has(linkInfoMessage) }

// links returns all of a group's links: in the order of their creation if it tracks that, and else by name.
func (o *object) links() (links []link) {
	nameBytes := 0
	o.searchLinks("", func(l link) {
		if nameBytes += len(l.name) + len(l.target); len(links) == maxLinks || nameBytes > maxNameBytes {
			fail(errTooManyLinks)
		}
		links = append(links, l)
	})
	slices.SortFunc(links, func(a, b link) int { return cmp.Or(cmp.Compare(a.order, b.order), strings.Compare(a.name, b.name)) })
	return links
}

// searchLinks visits the link that has a name, and perhaps a few more. Without a name, it visits all.
func (o *object) searchLinks(name string, visit func(link)) {
	if r := o.find(symbolTableMessage); r != nil {
		tree, names := &btree1{File: o.File, root: r.address(), kind: groupTree, keyBytes: o.lengthBytes}, o.localHeap(r.address())
		if name == "" {
			tree.walk(func(node int64) { o.visitSymbols(node, names, visit) })
		} else if node, _ := tree.find(func(key []byte) bool { return names.name(o.fields(key).length()) < name }); node != undefined {
			o.visitSymbols(node, names, visit)
		}
		return
	}
	for _, m := range o.messages {
		if m.kind == linkMessage {
			visit(parseLink(o.fields(m.data)))
		}
	}
	if heap, index := o.denseStorage(linkInfoMessage, 8); heap != nil {
		compare := everything
		if hash := int64(lookup3([]byte(name))); name != "" {
			compare = func(record *fields) int { return cmp.Compare(record.u32(), hash) }
		}
		index.search(compare, func(record *fields) { visit(parseLink(o.fields(heap.get(record.skip(4).rest)))) })
	}
}

// denseStorage returns the heap that has an object's links or attributes and the index of their names, or nil if they
// are in its header. The message may first give the greatest order of creation, in some bytes.
func (o *object) denseStorage(infoMessage, orderBytes int64) (*fractalHeap, *btree2) {
	const tracksOrder = 1
	r := o.find(infoMessage)
	if r == nil {
		return nil, nil
	}
	if r.skip(1).u8()&tracksOrder != 0 {
		r.skip(orderBytes)
	}
	if heap := r.address(); heap != undefined {
		return o.fractalHeap(heap), o.btree2(r.address())
	}
	return nil, nil
}

// visitSymbols visits the links in a node of an old-style group.
func (f *File) visitSymbols(node int64, names localHeap, visit func(link)) {
	const cachesSoftLink = 2
	count := f.fields(f.read(node, 8)).signature("SNOD", "a node of a group").skip(2).u16()
	r := f.fields(f.read(node+8, count*(f.lengthBytes+f.addressBytes+24)))
	for range count {
		l := link{name: names.name(r.length()), address: r.address()}
		if cached, scratch := r.u32(), f.fields(r.skip(4).bytes(16)); cached == cachesSoftLink {
			l.kind, l.target = softLink, names.name(scratch.u32())
		}
		visit(l)
	}
}

func parseLink(r *fields) (l link) {
	const hasOrder, hasKind, hasCharacterSet = 1 << 2, 1 << 3, 1 << 4
	r.version(1, 1, "a link")
	flags := r.u8()
	if flags&hasKind != 0 {
		l.kind = r.u8()
	}
	if flags&hasOrder != 0 {
		l.order = r.number(8)
	}
	if flags&hasCharacterSet != 0 {
		r.skip(1)
	}
	l.name = string(r.bytes(r.number(1 << (flags & 3))))
	switch l.kind {
	case hardLink:
		l.address = r.address()
	case softLink:
		l.target = string(r.bytes(r.u16()))
	case externalLink:
		l.target = r.skip(3).name(1) + ":" + r.name(1)
	}
	return l
}

// lookUp returns the address of the object at a path from a group, or undefined. Hops counts the soft links so far.
func (f *File) lookUp(from int64, path string, hops *int) int64 {
	if strings.HasPrefix(path, "/") {
		from = f.root
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." || from == undefined {
			continue
		}
		var found *link
		f.object(from).searchLinks(name, func(l link) {
			if l.name == name {
				found = &l
			}
		})
		if found == nil {
			return undefined
		}
		from = f.follow(from, *found, hops)
	}
	return from
}

// follow returns the address that a link of a group leads to, or undefined if it dangles.
func (f *File) follow(group int64, l link, hops *int) int64 {
	switch l.kind {
	case hardLink:
		return l.address
	case softLink:
		if *hops++; *hops > maxHops {
			fail(fmt.Errorf("the soft link %.200q leads in a circle, or through more than %d others", l.name, maxHops))
		}
		return f.lookUp(group, l.target, hops)
	case externalLink:
		fail(fmt.Errorf("external links are not supported; open %.400q, to which %.200q leads", l.target, l.name))
	}
	unsupported("user-defined links, such as %.200q,", l.name)
	return undefined
}
