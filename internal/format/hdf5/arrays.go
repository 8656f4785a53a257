package hdf5

// entryArray is what the two arrays that index chunks have in common. Their entries lie in data blocks, and a block of
// more entries than a page is followed by its pages, each with a checksum of its own.
type entryArray struct {
	*File
	entryBytes, pageEntries int64
}

func (f *File) entryArray(entryBytes, pageBits int64) entryArray {
	if entryBytes < f.addressBytes || pageBits > 32 {
		damaged("a chunk index has entries of %d bytes, in pages of 2**%d", entryBytes, pageBits)
	}
	return entryArray{f, entryBytes, 1 << pageBits}
}

// pages returns how many pages a block of some entries has, which is 0 if it holds them itself.
func (a entryArray) pages(entries int64) int64 {
	if entries <= a.pageEntries {
		return 0
	}
	return (entries-1)/a.pageEntries + 1
}

// entry returns one of the entries of a data block, which has a prefix of some bytes.
func (a entryArray) entry(block int64, signature string, prefix, entries, i int64) []byte {
	if a.pages(entries) == 0 {
		r := a.checked(block, prefix+entries*a.entryBytes).signature(signature, "a block of a chunk index")
		return r.skip(prefix - 4 + i*a.entryBytes).bytes(a.entryBytes)
	}
	page := i / a.pageEntries
	address := block + prefix + checksumBytes + product(page, a.pageEntries*a.entryBytes+checksumBytes)
	r := a.checked(address, min(a.pageEntries, entries-page*a.pageEntries)*a.entryBytes)
	return r.skip(i % a.pageEntries * a.entryBytes).bytes(a.entryBytes)
}

// isSet reads a bit of a map of the pages that have been written.
func isSet(bitmap *fields, i int64) bool { return bitmap.skip(i/8).u8()&(0x80>>(i%8)) != 0 }

// fixedArray has one data block.
type fixedArray struct {
	entryArray
	entries, block int64
}

func (f *File) fixedArray(address int64) fixedArray {
	r := f.checked(address, 8+f.lengthBytes+f.addressBytes).signature("FAHD", "a chunk index").skip(2)
	return fixedArray{f.entryArray(r.u8(), r.u8()), r.length(), r.address()}
}

// get returns an entry, or nil if it has not been written.
func (a fixedArray) get(i int64) []byte {
	if i >= a.entries {
		damaged("a chunk index has %d entries, and its dataset more chunks", a.entries)
	} else if a.block == undefined {
		return nil
	}
	bitmapAt, bitmapBytes := nodePrefix+a.addressBytes, (a.pages(a.entries)+7)/8
	if bitmapBytes > 0 && !isSet(a.checked(a.block, bitmapAt+bitmapBytes).skip(bitmapAt), i/a.pageEntries) {
		return nil
	}
	return a.entry(a.block, "FADB", bitmapAt+bitmapBytes, a.entries, i)
}

// extensibleArray has its first entries in its index block. The rest are in levels, each twice as large as the one before,
// with by turns data blocks twice as large and twice as many. The index block points to the data blocks of the first
// levels, and to a secondary block for each further level, which points to its own.
type extensibleArray struct {
	entryArray
	indexBlock                 int64
	firstEntries, firstBlock   int64 // in the index block, and in the smallest data block
	levels, directLevels       int64
	directBlocks, ordinalBytes int64
}

func (f *File) extensibleArray(address int64) extensibleArray {
	r := f.checked(address, 12+6*f.lengthBytes+f.addressBytes).signature("EAHD", "a chunk index").skip(2)
	entryBytes, ordinalBits, firstEntries, firstBlock, leastPointers, pageBits := r.u8(), r.u8(), r.u8(), r.u8(), r.u8(), r.u8()
	a := extensibleArray{
		entryArray: f.entryArray(entryBytes, pageBits), indexBlock: r.skip(6 * f.lengthBytes).address(),
		firstEntries: firstEntries, firstBlock: firstBlock,
		levels: 1 + ordinalBits - log2(firstBlock), directLevels: 2 * log2(leastPointers),
		directBlocks: 2 * (leastPointers - 1), ordinalBytes: (ordinalBits + 7) / 8,
	}
	if !isPowerOfTwo(firstBlock) || !isPowerOfTwo(leastPointers) || a.levels < a.directLevels {
		damaged("a chunk index has an impossible shape")
	}
	return a
}

// get returns an entry, or nil if it has not been written.
func (a extensibleArray) get(i int64) []byte {
	if a.indexBlock == undefined {
		return nil
	}
	prefix, pointers := nodePrefix+a.addressBytes, a.directBlocks+a.levels-a.directLevels
	r := a.checked(a.indexBlock, prefix+a.firstEntries*a.entryBytes+pointers*a.addressBytes)
	if r.signature("EAIB", "a block of a chunk index").skip(prefix - 4); i < a.firstEntries {
		return r.skip(i * a.entryBytes).bytes(a.entryBytes)
	}
	r.skip(a.firstEntries * a.entryBytes)
	prefix, i = prefix+a.ordinalBytes, i-a.firstEntries

	level := log2(i/a.firstBlock + 1)
	i -= (1<<level - 1) * a.firstBlock
	blocks, entries := int64(1)<<(level/2), a.firstBlock<<((level+1)/2)
	if level < a.directLevels {
		for earlier := range level {
			r.skip(a.addressBytes << (earlier / 2))
		}
	} else {
		secondary := r.skip((a.directBlocks + level - a.directLevels) * a.addressBytes).address()
		if secondary == undefined {
			return nil
		}
		pages := a.pages(entries)
		bitmapBytes := blocks * ((pages + 7) / 8)
		r = a.checked(secondary, prefix+bitmapBytes+blocks*a.addressBytes).signature("EASB", "a block of a chunk index").skip(prefix - 4)
		if bitmap := a.fields(r.bytes(bitmapBytes)); pages > 0 && !isSet(bitmap, i/a.pageEntries) {
			return nil
		}
	}
	block := r.skip(i / entries * a.addressBytes).address()
	if block == undefined {
		return nil
	}
	return a.entry(block, "EADB", prefix, entries, i%entries)
}
