package durable_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/paged"
	"outcore/internal/cluster/durable"
	"outcore/internal/cluster/kv"
	"outcore/internal/format/objects"
	"outcore/store"
)

func newCopy(t *testing.T) (c *durable.Copy, folder string) {
	folder = t.TempDir()
	bucket, err := objects.At(folder)
	require.NoError(t, err)
	return &durable.Copy{Bucket: bucket}, folder
}

func TestABlockIsCheckedAndCanBeDropped(t *testing.T) {
	ctx, elements := t.Context(), []byte("the elements of block seven")
	c, _ := newCopy(t)
	block := paged.AppendTrailer(elements, elements, 0, 7)
	require.NoError(t, c.Put(ctx, "v", 7, block))
	require.NoError(t, c.Put(ctx, "v", 8, block))
	read := func(n, wanted int64) (string, error) {
		got := make([]byte, 5)
		err := c.Read(ctx, "v", n, wanted, func(r *paged.Reader) error {
			_, err := r.ReadAt(got, 22)
			return err
		})
		return string(got), err
	}
	for _, wanted := range []int64{1, 1000} { // in parts, and whole
		got, err := read(7, wanted)
		require.NoError(t, err)
		require.Equal(t, "seven", got)
		_, err = read(8, wanted)
		require.ErrorIs(t, err, paged.ErrDamaged)
	}
	require.NoError(t, c.Drop(ctx, "v"))
	_, err := read(7, 1)
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestALostCatalogComesBackAsItWasLastMirrored(t *testing.T) {
	ctx, catalog := t.Context(), store.NewCatalog(kv.Folder(t.TempDir()))
	c, folder := newCopy(t)
	for _, write := range [][2]string{{"../größe", "first"}, {"../größe", "second"}, {"removed", "third"}} {
		name, version := write[0], write[1]
		since, err := catalog.Revision(ctx, name)
		require.NoError(t, err)
		require.NoError(t, catalog.Describe(ctx, store.NewManifest(version, chunk.Bool, chunk.Shape{}, chunk.Shape{}, chunk.Shape{})))
		require.NoError(t, catalog.Commit(ctx, name, version, since))
		require.NoError(t, c.Mirror(ctx, catalog, name))
	}
	require.NoError(t, catalog.Remove(ctx, "removed"))
	require.NoError(t, c.Mirror(ctx, catalog, "removed"))

	restored := store.NewCatalog(kv.Folder(t.TempDir()))
	require.NoError(t, c.Restore(ctx, restored))
	names, err := restored.Names(ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"../größe"}, names)
	m, err := restored.Lookup(ctx, names[0])
	require.NoError(t, err)
	require.Equal(t, "second", m.Version)

	require.NoError(t, os.WriteFile(filepath.Join(folder, "names", "torn"), []byte("{"), 0o666))
	require.ErrorContains(t, c.Restore(ctx, restored), "restoring names/torn")
}

func TestACopyRemembersItsCluster(t *testing.T) {
	c, _ := newCopy(t)
	for _, want := range []string{"", "ours"} {
		id, err := c.Cluster(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, id)
		require.NoError(t, c.Claim(t.Context(), "ours"))
	}
}
