package zarr

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/format"
	"outcore/internal/format/objects"
	"outcore/internal/testkit/fakes3"
	"outcore/internal/testkit/files"
)

// newGroup writes an empty group with consolidated metadata, and an attribute as Python writes it.
func newGroup(t *testing.T, place string, version int) {
	documents := map[string]string{
		zarrJSON: `{"zarr_format": 3, "node_type": "group", "attributes": {"most": Infinity}, "consolidated_metadata": {"kind": "inline", "metadata": {}}}`,
	}
	if version == 2 {
		documents = map[string]string{zGroup: `{"zarr_format": 2}`, zMetadata: `{"zarr_consolidated_format": 1, "metadata": {".zattrs": {"most": Infinity}}}`}
	}
	bucket, err := objects.At(place)
	require.NoError(t, err)
	for name, text := range documents {
		require.NoError(t, bucket.Put(t.Context(), name, []byte(text)))
	}
}

func prepared(t *testing.T, job, place string, x files.Tensor, description format.Description) format.Draft {
	d, err := files.Draft(t, job, place, x)
	require.NoError(t, err)
	d.Description = description
	files.Fill(t, d, x)
	return format.Draft{Address: d.Address, Job: job} // which is all that a job's record has
}

func publish(t *testing.T, place string, x files.Tensor, description format.Description) {
	require.NoError(t, format.Publish(t.Context(), prepared(t, "job", place, x, description)))
}

func describe(t *testing.T, place string) format.Description {
	source, err := files.Open(t, place)
	require.NoError(t, err)
	return format.Describe(source)
}

func labelled(dimensions ...string) format.Description {
	return format.Description{Dimensions: dimensions}
}

var packed = format.Description{Attributes: jsonObject{"scale_factor": json.RawMessage("0.5")}, FillValue: []byte{7, 0}}

// requireConsolidated checks that a group's entries for a member are its own metadata.
func requireConsolidated(t *testing.T, group, member string, version int) {
	c, err := readConsolidated(t.Context(), group, version)
	require.NoError(t, err)
	require.True(t, c.lists(member, version), "%s does not list %s", group, member)
	stale, err := c.setEntries(t.Context(), group, member, version)
	require.NoError(t, err)
	require.False(t, stale)
	whole, err := format.EncodeJSON(c.whole())
	require.NoError(t, err)
	require.Contains(t, string(whole), `"most": Infinity`)
}

// readConsolidatedArray reads a member of a group in S3 as a reader does that trusts consolidated metadata.
func readConsolidatedArray(t *testing.T, group, member string, version int) (files.Tensor, error) {
	c, err := readConsolidated(t.Context(), group, version)
	require.NoError(t, err)
	if !c.lists(member, version) {
		return files.Tensor{}, fs.ErrNotExist
	}
	n := node{document: draft{Draft: format.Draft{Address: format.Address{Zarr: &format.ZarrPlace{Version: version}}}}.documentName()}
	n.metadata = c.entries[entryKeys(member, version)[0]]
	a, err := n.array()
	require.NoError(t, err)
	bucket, err := objects.At(group)
	require.NoError(t, err)
	return files.ReadAll(t, &source{Chunks: a.chunks(bucket, member, true)})
}

func inEachPlace(t *testing.T, test func(t *testing.T, root string, version int)) {
	fakes3.Start(t).Use(t)
	for _, version := range []int{2, 3} {
		t.Run(fmt.Sprint("local ", version), func(t *testing.T) {
			root := t.TempDir()
			test(t, root, version)
			require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
				require.NotContains(t, path, ".outcore-")
				return err
			}))
		})
		t.Run(fmt.Sprint("S3 ", version), func(t *testing.T) { test(t, fmt.Sprint("s3://", fakes3.Bucket, "/", version), version) })
	}
}

func TestEveryLevelOfAGroupIsKeptUpToDate(t *testing.T) {
	inEachPlace(t, func(t *testing.T, root string, version int) {
		group := root + "/d.zarr"
		newGroup(t, group, version)
		newGroup(t, group+"/a", version)
		for _, x := range []files.Tensor{files.Counting(chunk.Int16, 0, 3, 5), files.Counting(chunk.Float32, 9, 5), files.Counting(chunk.Bool, 1)} {
			publish(t, group+":a/b/t", x, format.Description{})
			files.Require(t, group+"/a/b/t", x)
			for _, member := range []string{"a", "a/b", "a/b/t"} {
				requireConsolidated(t, group, member, version)
			}
			requireConsolidated(t, group+"/a", "b/t", version)
		}
		_, n, err := nodeAt(t.Context(), group+"/a/b/t")
		require.NoError(t, err)
		require.Equal(t, version, n.version())
	})
}

func TestDimensionsAndAttributes(t *testing.T) {
	inEachPlace(t, func(t *testing.T, root string, version int) {
		group, x := root+"/d.zarr", files.Counting(chunk.Int16, 0, 3, 5)
		newGroup(t, group, version)
		publish(t, group+"/u", x, labelled("time", "lon"))
		publish(t, group+"/t", x, format.Description{Dimensions: []string{"time", "lon"}, Attributes: packed.Attributes, FillValue: packed.FillValue})
		require.Equal(t, []string{"scale_factor", "_FillValue"}, files.Require(t, group+":t", x).Encoding.Attributes)

		publish(t, group+"/t", x, labelled("other", "names"))
		require.Nil(t, files.Require(t, group+":t", x).Encoding)
		require.Equal(t, []string{"time", "lon"}, describe(t, group+":t").Dimensions)

		publish(t, group+"/t", files.Counting(chunk.Int16, 0, 2, 5), format.Description{})
		require.Equal(t, []string{"t_dim_0", "lon"}, describe(t, group+":t").Dimensions)

		require.NoError(t, files.Write(t, group+"/lon", files.Counting(chunk.Int16, 0, 5)))
		require.Equal(t, []string{"lon"}, describe(t, group+":lon").Dimensions)
		require.ErrorContains(t, files.Write(t, group+"/lon", files.Counting(chunk.Int16, 0, 4)), "coordinate")
		require.ErrorContains(t, files.Write(t, group+"/u/v", x), "only a group")
		require.ErrorContains(t, files.Write(t, group+"/.zattrs", x), "cannot be the name")
		require.ErrorContains(t, files.Write(t, group+":../x", x), "not the key")
		require.ErrorContains(t, files.Write(t, group, x), "not a Zarr array")
		files.Require(t, group+":u", x)
	})
}

func TestAGroupIsMadeOnlyWhenItsArrayIsPublished(t *testing.T) {
	root, x := t.TempDir(), files.Counting(chunk.Int8, 0, 3)
	require.NoError(t, prepared(t, "job", root+"/new.zarr/a/t", x, packed).Discard(t.Context()))
	left, err := os.ReadDir(root)
	require.NoError(t, err)
	require.Empty(t, left)
	require.NoError(t, files.Write(t, root+"/new.zarr/a/t", x))
	files.Require(t, root+"/new.zarr", x)
	require.ErrorContains(t, files.Write(t, root+"/absent/new.zarr/t", x), "its folder")
}

func TestAGroupNeedNotEndInZarr(t *testing.T) {
	group := t.TempDir()
	newGroup(t, group, 2)
	require.NoError(t, files.Write(t, group+"/t.zarr", files.Counting(chunk.Int8, 0, 3)))
	requireConsolidated(t, group, "t.zarr", 2)
}

func TestJobsThatPublishInOneGroupTakeTurns(t *testing.T) {
	group := t.TempDir() + "/d.zarr"
	newGroup(t, group, 3)
	var drafts []format.Draft
	for i := range 8 {
		drafts = append(drafts, prepared(t, fmt.Sprint("job", i), fmt.Sprint(group, "/t", i), files.Counting(chunk.Int8, 0, 3), labelled("x")))
	}
	var jobs sync.WaitGroup
	for _, d := range drafts {
		jobs.Go(func() { assert.NoError(t, format.Publish(t.Context(), d)) })
	}
	jobs.Wait()
	for _, d := range drafts {
		requireConsolidated(t, group, d.Zarr.Member, 3)
	}
}

func TestWhatAppearsAtTheDestinationMeanwhileIsNotReplaced(t *testing.T) {
	place := t.TempDir() + "/x.zarr"
	d := prepared(t, "job", place, files.Counting(chunk.Int8, 0, 3), packed)
	files.Put(t, place+"/zarr.json", `{"note": {"shape": [1]}}`)
	require.True(t, fault.IsRefusal(format.Publish(t.Context(), d)))
	require.NoError(t, d.Discard(t.Context()))
	require.JSONEq(t, `{"note": {"shape": [1]}}`, files.Get(t, place+"/zarr.json"))
}

func TestTheKeysInS3AreChosenByTheMetadataAndNotByItsText(t *testing.T) {
	fakes3.Start(t).Use(t)
	place, x := "s3://"+fakes3.Bucket+"/x.zarr", files.Counting(chunk.Int16, 0, 3, 5)
	misleading := format.Description{Attributes: jsonObject{"name": jsonOf("v2"), "chunk_key_encoding": jsonOf("default")}}
	publish(t, place, x, misleading)
	for first := range int64(3) {
		next := files.Counting(chunk.Int16, first+1, 3, 5)
		d := prepared(t, "job", place, next, misleading)
		files.Require(t, place, x)
		require.NoError(t, format.Publish(t.Context(), d))
		x = next
	}
	files.Require(t, place, x)
}

func TestAnOvertakenJobLeavesTheArrayInS3Alone(t *testing.T) {
	fakes3.Start(t).Use(t)
	place, x := "s3://"+fakes3.Bucket+"/x.zarr", files.Counting(chunk.Int16, 0, 3, 5)
	early, err := files.Draft(t, "early", place, x)
	require.NoError(t, err)
	files.Fill(t, early, x)
	later := files.Counting(chunk.Int16, 50, 3, 5)
	publish(t, place, later, format.Description{})
	_, err = early.Create(t.Context())
	require.ErrorContains(t, err, "has been replaced")
	require.NoError(t, early.Discard(t.Context()))
	files.Require(t, place, later)
}

// TestPublishingInS3CanStopAtEveryRequest then has it repeated or given up. No reader ever sees a mixture.
func TestPublishingInS3CanStopAtEveryRequest(t *testing.T) {
	server := fakes3.Start(t)
	server.Use(t)
	group := "s3://" + fakes3.Bucket + "/d.zarr"
	for _, version := range []int{2, 3} {
		for _, shape := range [][]int64{{3, 3}, {5}} {
			old, fresh := files.Counting(chunk.Int16, 1, shape...), files.Counting(chunk.Int32, 100, slices.Repeat([]int64{2}, len(shape))...)
			isFresh := func(mayBeAbsent bool) bool {
				if listed, err := readConsolidatedArray(t, group, "t", version); err == nil || !mayBeAbsent {
					require.Contains(t, []files.Tensor{old, fresh}, listed, "%v", err)
				}
				source, err := files.Open(t, group+"/t")
				if err != nil && mayBeAbsent {
					return false
				}
				require.NoError(t, err)
				got, err := files.ReadAll(t, source)
				require.Contains(t, []files.Tensor{old, fresh}, got, "%v", err)
				require.Equal(t, got.DType == old.DType, source.Layout().Encoding != nil, "packing belongs to the old values")
				return got.DType == fresh.DType
			}
			for step, stopped := 0, true; stopped; step++ {
				for _, key := range server.Keys() {
					server.Delete(key)
				}
				newGroup(t, group, version)
				publish(t, group+"/t", old, packed)
				d := prepared(t, "second", group+"/t", fresh, format.Description{})
				stopped = publishUntil(t, server, step/2, d) != nil
				isFresh(version == 2)
				if step%2 == 0 {
					require.NoError(t, format.Publish(t.Context(), d))
				}
				require.NoError(t, d.Discard(t.Context()))
				wasPublished, chunks := isFresh(false), (chunk.Grid{Shape: shape, Cell: slices.Repeat([]int64{2}, len(shape))}).Len()
				if require.True(t, wasPublished || step%2 == 1); wasPublished {
					chunks = 1
				}
				requireConsolidated(t, group, "t", version)
				left := slices.DeleteFunc(server.Keys(), func(key string) bool { return strings.Contains(key, "/.z") || strings.HasSuffix(key, zarrJSON) })
				require.Len(t, left, int(chunks), "version %d, step %d", version, step)
			}
		}
	}
}

// publishUntil stops at the nth request that would change anything.
func publishUntil(t *testing.T, server *fakes3.Server, n int, d format.Draft) error {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var changes atomic.Int64
	server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet && r.Method != http.MethodHead && changes.Add(1) > int64(n) {
			stop()
			fakes3.Fail(w, http.StatusBadRequest, "Stopped")
			return
		}
		next.ServeHTTP(w, r)
	})
	defer server.Misbehave(nil)
	return format.Publish(ctx, d)
}

// A job that an earlier release submitted has no ZarrPlace.
func TestADraftWithoutAPlaceIsPublished(t *testing.T) {
	place, x := t.TempDir()+"/x.zarr", files.Counting(chunk.Int16, 0, 3)
	d := format.Draft{Address: format.Address{Path: place}, Job: "job", DType: x.DType, Shape: x.Shape, Chunk: x.Shape}
	for range 2 {
		files.Fill(t, d, x)
		require.NoError(t, format.Publish(t.Context(), d, d))
		files.Require(t, place, x)
	}
}
