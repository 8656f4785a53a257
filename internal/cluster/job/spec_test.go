package job_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/wire"
	"outcore/ops"
	"outcore/store"
)

func TestTheQueueHasALimit(t *testing.T) {
	bus, stop, err := wire.Host(t.TempDir(), "", wire.Access{})
	require.NoError(t, err)
	defer stop()
	values, err := bus.Records(t.Context(), true)
	require.NoError(t, err)
	records := job.NewRecords(values)
	for i := range job.MaxOpen {
		require.NoError(t, records.Create(t.Context(), fmt.Sprint(i), job.Spec{}))
	}
	require.ErrorContains(t, records.Create(t.Context(), "more", job.Spec{}), "1000 jobs are unfinished")
}

// FuzzSpec checks that a spec which passes Validate is planned or refused, with no fault of ours.
func FuzzSpec(f *testing.F) {
	f.Add(`{"program":"sort(x,0)","budget":9000000,"inputs":{"x":{"version":"v","layout":{"dtype":"f4","shape":[70000,90],"cell":[9,9]}}},` +
		`"outputs":[{"version":"w","chunk":[5,5]}]}`)
	f.Add(`{"program":"y=x.T","budget":2000000,"inputs":{"x":{"file":{"path":"a.zarr"},"layout":{"dtype":"u2","shape":[900,8000],"cell":[90,80],` +
		`"order":[1,0],"packed":true}}},"outputs":[{"name":"y","file":{"path":"b.zarr"},"chunk_bytes":999,"sketch":"values"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var spec job.Spec
		if json.Unmarshal([]byte(text), &spec) != nil || spec.Validate() != nil {
			return
		}
		if _, _, err := ops.Compile(spec.Request(nil)); err != nil {
			require.NotContains(t, err.Error(), "internal error")
		}
	})
}

// FuzzManifest checks that a manifest which passes Check puts its blocks in tiles that it has.
func FuzzManifest(f *testing.F) {
	f.Add(`{"format":1,"version":"v","dtype":"int64","shape":[100,7],"chunk":[30,7],"tile":[60,7],"shards":1}`)
	f.Fuzz(func(t *testing.T, text string) {
		var m store.Manifest
		if json.Unmarshal([]byte(text), &m) == nil && m.Check() == nil && m.Blocks().Len() > 0 {
			tile := m.TileOf(m.Blocks().Len() - 1)
			require.True(t, tile >= 0 && tile < m.Tiles().Len())
		}
	})
}
