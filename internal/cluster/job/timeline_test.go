package job

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/kv"
)

// fill adds tasks of a millisecond, one after another in each slot of each worker.
func fill(t *Timeline, workers, slots, tasks int) {
	names := make([]string, workers)
	for i := range names {
		names[i] = fmt.Sprint("w", i)
	}
	for i := range tasks {
		lane, end := i%(workers*slots), int64(i/(workers*slots)+1)*1000
		t.Add(names[lane/slots], lane%slots, Span{Start: end - 1000, End: end, Stage: 1 + 2*i/tasks, Tasks: 1, Reading: 300, Computing: 700})
	}
}

func TestAShortTimelineHasASpanForEachTask(t *testing.T) {
	var timeline Timeline
	fill(&timeline, 2, 2, 8)
	timeline.Add("w0", 0, Span{Start: 1900, End: 2500, Stage: 2, Failed: 1})
	require.Len(t, timeline.Lanes, 4)
	require.Equal(t, []Span{
		{Start: 0, End: 1000, Stage: 1, Tasks: 1, Reading: 300, Computing: 700},
		{Start: 1000, End: 2000, Stage: 2, Tasks: 1, Reading: 300, Computing: 700},
		{Start: 2000, End: 2500, Stage: 2, Failed: 1},
	}, timeline.Lanes[0].Spans)
}

func TestALongTimelineIsSmallAndLosesNoTask(t *testing.T) {
	for _, size := range []struct{ workers, slots, tasks, lanes int }{{1, 2, 1_000_000, 2}, {10, 16, 50_000, 10}, {2000, 4, 50_000, maxLanes + 1}} {
		var timeline Timeline
		fill(&timeline, size.workers, size.slots, size.tasks)
		require.Len(t, timeline.Lanes, size.lanes)
		var tasks, busy int64
		for _, lane := range timeline.Lanes {
			require.Equal(t, size.slots-1, max(lane.Slot, timeline.Lanes[1].Slot))
			require.Zero(t, lane.Spans[0].Start)
			for _, s := range lane.Spans {
				tasks, busy = tasks+s.Tasks, busy+s.busy()
			}
		}
		require.EqualValues(t, size.tasks, tasks)
		require.Equal(t, tasks*1000, busy)
		require.Greater(t, timeline.spans(), min(maxSpans/4, size.lanes*size.tasks/size.workers/size.slots/2), "it keeps what detail it can")
		text, err := json.Marshal(timeline)
		require.NoError(t, err)
		require.Less(t, len(text), 400<<10)
	}
}

func TestALongTimelineIsKeptAsLongAsItsJob(t *testing.T) {
	records, long := NewRecords(kv.Folder(t.TempDir())), new(Timeline)
	fill(long, 1, 1, inlineSpans+1)
	require.False(t, long.Short())
	r := Record{ID: "a", State: Done, Profile: Profile{Stages: []StageWork{{Stage: 1}}}}
	require.NoError(t, records.SaveTimeline(t.Context(), r.ID, long))
	require.NoError(t, records.Archive(t.Context(), r))
	found, err := records.Timeline(t.Context(), &r)
	require.NoError(t, err)
	require.Equal(t, long, found)
	for i := range kept {
		require.NoError(t, records.Archive(t.Context(), Record{ID: fmt.Sprint("b", i)}))
	}
	found, err = records.Timeline(t.Context(), &r)
	require.NoError(t, err)
	require.Empty(t, found.Lanes)
}
