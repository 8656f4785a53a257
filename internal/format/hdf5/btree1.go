package hdf5

import "sort"

// The kinds of B-tree of version 1.
const (
	groupTree = 0
	chunkTree = 1
)

// btree1 is a B-tree of version 1. A node has a key before each child, and one more after the last.
type btree1 struct {
	*File
	root, kind, keyBytes int64
	// verify checks a node when it is read from the file, since it has no checksum. It may be nil.
	verify func(btree1Node)
}

type btree1Node struct {
	*btree1
	level, children int64
	entries         []byte
}

// node reads a node, which must be at a level unless it is the root.
func (t *btree1) node(address, level int64) btree1Node {
	r := t.fields(t.read(address, 8)).signature("TREE", "a node of a B-tree")
	kind, n := r.u8(), btree1Node{btree1: t}
	if n.level, n.children = r.u8(), r.u16(); kind != t.kind || level != undefined && n.level != level {
		damaged("a node of a B-tree is of the wrong kind or level")
	}
	n.entries = t.verified(address+8+2*t.addressBytes, n.children*(t.keyBytes+t.addressBytes)+t.keyBytes, func(entries []byte) {
		if t.verify != nil {
			t.verify(btree1Node{t, n.level, n.children, entries})
		}
	})
	return n
}

func (n btree1Node) key(i int64) []byte {
	return n.entries[i*(n.keyBytes+n.addressBytes):][:n.keyBytes]
}

func (n btree1Node) child(i int64) int64 {
	return n.fields(n.entries[i*(n.keyBytes+n.addressBytes)+n.keyBytes:]).address()
}

// find returns the last child of a leaf whose key is before something, with that key, or undefined if there is none.
func (t *btree1) find(isBefore func(key []byte) bool) (child int64, key []byte) {
	for n := t.node(t.root, undefined); ; n = t.node(child, n.level-1) {
		i := int64(sort.Search(int(n.children), func(i int) bool { return !isBefore(n.key(int64(i))) })) - 1
		if i < 0 {
			return undefined, nil
		}
		if child = n.child(i); n.level == 0 {
			return child, n.key(i)
		}
	}
}

// walk visits the children of all the leaves, in order.
func (t *btree1) walk(visit func(child int64)) {
	seen := visits{}
	var descend func(n btree1Node)
	descend = func(n btree1Node) {
		for i := range n.children {
			if seen.add(n.child(i)); n.level == 0 {
				visit(n.child(i))
			} else {
				descend(t.node(n.child(i), n.level-1))
			}
		}
	}
	descend(t.node(t.root, undefined))
}
