package hdf5

import "sync"

const (
	// generationBytes is half of what the cache holds.
	generationBytes = 3 << 20
	// entryBytes is about what an entry costs besides its data.
	entryBytes = 96
)

// blockKey names a range of one open file.
type blockKey struct {
	file         uint64
	offset, size int64
	verified     bool
}

// blockCache keeps the metadata that was used last. When the young blocks fill their share, they become the old ones, and
// the old ones that have not been used again are dropped.
type blockCache struct {
	sync.Mutex
	young, old map[blockKey][]byte
	youngBytes int
}

// cache serves all files, so that its size does not grow with their number.
var cache blockCache

// get returns a block, which must not be changed, and loads it if it has to.
func (c *blockCache) get(key blockKey, load func() []byte) []byte {
	c.Lock()
	data, isYoung := c.young[key]
	if !isYoung {
		data = c.old[key]
	}
	c.Unlock()
	if data == nil {
		data = load()
	}
	if !isYoung && len(data) <= generationBytes {
		c.put(key, data)
	}
	return data
}

func (c *blockCache) put(key blockKey, data []byte) {
	c.Lock()
	defer c.Unlock()
	if c.young == nil || c.youngBytes+len(data) > generationBytes {
		c.young, c.old, c.youngBytes = map[blockKey][]byte{}, c.young, 0
	}
	c.young[key] = data
	c.youngBytes += len(data) + entryBytes
}
