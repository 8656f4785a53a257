package kv

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/snappy"
)

// Blob stands in a record for a document of any size, which does not change. A small one is in it. A large one is
// compressed and cut into pages, which are records of their own.
type Blob struct {
	SHA256 string          `json:"sha256"`
	Inline json.RawMessage `json:"inline,omitempty"`
	Pages  int             `json:"pages,omitempty"`
}

// PageBytes is the most of a document that one record holds. A few of that size fit a message of NATS.
const PageBytes = 192 << 10

// Cut returns the blob of a document, and its pages.
func Cut(document any) (b Blob, pages [][]byte, err error) {
	data, err := json.Marshal(document)
	if b.SHA256 = digest(data); len(data) <= PageBytes {
		b.Inline = data
		return b, nil, err
	}
	pages = slices.Collect(slices.Chunk(snappy.Encode(nil, data), PageBytes))
	b.Pages = len(pages)
	return b, pages, nil
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// Pages are those of the blobs of one kind of owner.
type Pages Table[[]byte]

func (b Blob) pageID(owner string, page int) string {
	return fmt.Sprintf("%s-%.16s-%d", owner, b.SHA256, page)
}

// OwnerOfPage returns the owner in a page's ID.
func OwnerOfPage(id string) string {
	parts := strings.Split(id, "-")
	return strings.Join(parts[:max(len(parts)-2, 0)], "-")
}

// Put writes a blob's pages.
func (p Pages) Put(ctx context.Context, owner string, b Blob, pages [][]byte) error {
	for i, page := range pages {
		if _, err := Table[[]byte](p).Put(ctx, b.pageID(owner, i), page, Any); err != nil {
			return err
		}
	}
	return nil
}

// Get decodes a blob's document, which it checks.
func (p Pages) Get(ctx context.Context, owner string, b Blob, document any) (err error) {
	data, compressed := []byte(b.Inline), []byte(nil)
	for i := range b.Pages {
		page, _, err := Table[[]byte](p).Get(ctx, b.pageID(owner, i))
		if errors.Is(err, ErrMissing) {
			return fmt.Errorf("the record %s %w: page %d of it is missing", owner, ErrDamaged, i)
		} else if err != nil {
			return err
		}
		compressed = append(compressed, page...)
	}
	const mostExpansion = 32 // of Snappy's format
	if size, _ := snappy.DecodedLen(compressed); b.Pages > 0 && size <= mostExpansion*len(compressed) {
		data, _ = snappy.Decode(nil, compressed) // the checksum shows a failure
	}
	if digest(data) != b.SHA256 {
		return fmt.Errorf("the record %s %w: it has the wrong checksum", owner, ErrDamaged)
	}
	return json.Unmarshal(data, document)
}

// Delete removes a blob's pages.
func (p Pages) Delete(ctx context.Context, owner string, b Blob) (err error) {
	for i := 0; i < b.Pages && err == nil; i++ {
		err = Table[[]byte](p).Delete(ctx, b.pageID(owner, i), Any)
	}
	return err
}
