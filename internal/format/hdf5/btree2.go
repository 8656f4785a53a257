package hdf5

import "sort"

// btree2 is a B-tree of version 2, whose inner nodes hold records too.
type btree2 struct {
	*File
	kind, recordBytes        int64
	root, rootRecords, depth int64
	// countBytes is the width of a child's count of records, and totalBytes, by its depth, that of all below it.
	countBytes int64
	totalBytes []int64
}

// nodePrefix is a node's signature, version and kind.
const nodePrefix = 6

func (f *File) btree2(address int64) *btree2 {
	const maxDepth = 40
	r := f.checked(address, 18+f.addressBytes+f.lengthBytes).signature("BTHD", "a B-tree")
	r.version(0, 0, "a B-tree")
	t := &btree2{File: f, kind: r.u8(), totalBytes: []int64{0}}
	room := r.u32() - nodePrefix - checksumBytes
	t.recordBytes, t.depth = r.u16(), r.u16()
	t.root, t.rootRecords = r.skip(2).address(), r.u16()
	if t.recordBytes == 0 || room < t.recordBytes || t.depth > maxDepth {
		damaged("a B-tree has an impossible shape")
	}
	total := room / t.recordBytes
	t.countBytes = bytesFor(total)
	for depth := int64(1); depth <= t.depth; depth++ {
		records := max(room-t.pointerBytes(depth), 0) / (t.recordBytes + t.pointerBytes(depth))
		total = product(records+1, total) + records
		t.totalBytes = append(t.totalBytes, bytesFor(total))
	}
	return t
}

// pointerBytes returns the size of what a node at a depth says of one child.
func (t *btree2) pointerBytes(depth int64) int64 {
	return t.addressBytes + t.countBytes + t.totalBytes[depth-1]
}

// search visits, in order, the records that compare as equal to what is sought. One that is before it compares below zero.
func (t *btree2) search(compare func(record *fields) int, visit func(record *fields)) {
	if t.root != undefined && t.rootRecords > 0 {
		t.searchNode(t.root, t.rootRecords, t.depth, visits{}, compare, visit)
	}
}

// everything is a comparison with which a search visits all records.
func everything(*fields) int { return 0 }

func (t *btree2) searchNode(address, count, depth int64, seen visits, compare func(*fields) int, visit func(*fields)) {
	seen.add(address)
	signature, size := "BTLF", nodePrefix+product(count, t.recordBytes)
	if depth > 0 {
		signature, size = "BTIN", size+product(count+1, t.pointerBytes(depth))
	}
	r := t.checked(address, size).signature(signature, "a node of a B-tree").skip(2)
	records := r.bytes(count * t.recordBytes)
	record := func(i int64) *fields { return t.fields(records[i*t.recordBytes:][:t.recordBytes]) }
	for i := int64(sort.Search(int(count), func(i int) bool { return compare(record(int64(i))) >= 0 })); ; i++ {
		if depth > 0 {
			pointer := t.fields(r.rest).skip(i * t.pointerBytes(depth))
			t.searchNode(pointer.address(), pointer.number(t.countBytes), depth-1, seen, compare, visit)
		}
		if i == count || compare(record(i)) != 0 {
			return
		}
		visit(record(i))
	}
}
