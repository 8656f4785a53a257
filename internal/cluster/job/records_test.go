package job_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/exec"
	"outcore/store"
)

func TestASweepSparesWhatAJobOrAPinUses(t *testing.T) {
	ctx, records := t.Context(), job.NewRecords(kv.Folder(t.TempDir()))
	sweep := func() (dropped []string) {
		require.NoError(t, records.Sweep(ctx, func(version string) error {
			dropped = append(dropped, version)
			return nil
		}, nil))
		return dropped
	}
	require.NoError(t, records.Create(ctx, "job", job.Spec{
		Inputs:  map[string]job.Input{"x": {Version: "read", Layout: exec.Layout{DType: chunk.Bool}}},
		Outputs: []job.Output{{Tensor: "y", Version: "written"}},
	}))
	unpin, err := records.Pin(ctx, "pinned")
	require.NoError(t, err)
	for _, version := range []string{"read", "written", "pinned"} {
		require.NoError(t, records.Catalog.Begin(ctx, "", version))
	}
	require.Empty(t, sweep())
	unpin()
	require.Equal(t, []string{"pinned"}, sweep())

	restarted, err := records.Change(ctx, "job", func(r *job.Record) error {
		r.Restart()
		return nil
	})
	require.NoError(t, err)
	require.True(t, store.IsVersion(restarted.Spec.Outputs[0].Version))
	require.Equal(t, []string{"written"}, sweep(), "a job that begins again writes new versions")

	_, err = records.Move(ctx, "job", job.Cancelled, job.Interrupted)
	require.ErrorContains(t, err, "job job is running")
	_, err = records.Move(ctx, "job", job.Cancelled, job.Running)
	require.NoError(t, err)
	require.Equal(t, []string{"read"}, sweep())
}
