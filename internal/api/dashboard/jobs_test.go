package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/client"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/worker"
	"outcore/internal/testkit/apitest"
)

func TestExplainingAndRunningAProgram(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	b.store("v", "arange(10)")
	b.visit("#/run")
	b.fill("#program", "y = x * k\nsum(y) + sume(y)")
	b.fill("#sources", "@v")
	b.click("#explain")
	b.sees("[role=alert]", "needs a name before it")
	b.fill("#sources", " x = @v \n\n")
	b.fill("#parameters", "k=2")
	b.click("#run")
	b.sees("[role=alert]", "line 2, column 10")
	b.until("document.activeElement.id === 'program' && $('#program').selectionStart === 19")

	b.fill("#program", "sum(x * k)")
	b.press("#program", kb.Enter, chromedp.KeyModifiers(chromedp.ModifierShift))
	b.sees(".plan", "int64 ()")
	b.press("#program", kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl))
	b.sees("[aria-label=Result]", "90")
	b.sees("[aria-label=Program]", "sum(x * k)")
	b.sees("[aria-label=Stages] tbody", "sum")
	b.sees(".facts a", "@v")
	b.click(".tabs a:last-child")
	b.sees("[aria-label='Planned stages']", "screen")

	b.click(".heading .button")
	b.fill("#outputs", "@total")
	b.click("#run")
	b.sees(".card", "Written to @total")
}

func TestAFailureIsShown(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	b.store("v", "arange(10)")
	failed := b.submit("v[v * 2]", "", "1m")
	require.Equal(t, job.Failed, failed.State)
	b.visit("#/jobs?state=failed")
	b.until("document.querySelectorAll('tbody tr').length === 1")
	b.click("tbody a")
	b.sees("[role=alert]", strings.TrimSpace(failed.Error))
}

func TestJobsAreLiveAndCanBeCancelledAndResumed(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	command, err := client.Open(t.Context(), client.Options{Store: b.service.Store, Memory: 128 << 20, Threads: 2, Device: worker.Choice{Mode: "cpu"}})
	require.NoError(t, err)
	defer command.Close()
	abandoned, err := command.Submit(t.Context(), client.Request{Program: "sum(arange(5))"}, false)
	require.NoError(t, err)
	abandoned.Release()
	row := fmt.Sprintf("[data-job='%s']", abandoned.ID)
	b.sees(row, "interrupted")
	b.click(row + " .resume")
	b.sees(row, "done")

	row = fmt.Sprintf("[data-job='%s']", b.submit("sum(sin(arange(10**11)))", "", "0").Job)
	b.sees(row, " left")
	b.press(row+" .cancel", kb.Enter)
	b.sees("dialog :focus", "Keep it")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.sees(row+" :focus", "Cancel")
	b.sees(row, "running")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.click("dialog .danger")
	b.sees(row, "cancelled")

	b.fill("[type=search]", "SIN(")
	b.until("document.querySelectorAll('tbody tr').length === 1 && location.hash === '#/jobs?q=SIN%%28'")
}

func TestTheTimelineOfAMillionTasks(t *testing.T) {
	const tasks, lanes, microseconds = 1_000_000, 8, 1000
	b := loggedIn(t, apitest.Embedded(t))
	id := b.store("v", "arange(10)")
	b.visit("#/jobs/" + id + "/timeline")
	b.press("canvas", kb.ArrowDown)
	b.sees(".readout", "Stage 1: arange · 1 task on ")

	var timeline job.Timeline
	for i := range int64(tasks) {
		start := i / lanes * microseconds
		span := job.Span{Start: start, End: start + microseconds, Stage: 1 + int(2*i/tasks), Tasks: 1, Computing: microseconds}
		timeline.Add([]string{"first", "second"}[i%2], int(i%lanes/2), span)
	}
	b.answer(func(w http.ResponseWriter, r *http.Request) bool {
		return strings.HasSuffix(r.URL.Path, "/timeline") && json.NewEncoder(w).Encode(timeline.Clone()) == nil
	})
	b.do(chromedp.Reload())
	b.sees(".card header", "are drawn as one")
	b.until("$('canvas').width > 1000")
	require.Equal(t, []int{0x5b, 0x6c, 0xf0}, b.colourAt(0.3, 52.0/300), "the first stage")
	require.Equal(t, []int{0x19, 0xb3, 0xa0}, b.colourAt(0.8, 52.0/300), "the second")

	b.press("canvas", "++"+strings.Repeat(kb.ArrowDown, 5)+kb.ArrowRight)
	b.sees(".readout", "Stage 2 · ")
	b.sees(".readout", " tasks on second · 2")
	b.until("location.hash.includes('?range=')")
	require.InDelta(t, tasks/lanes*microseconds/4, eval[float64](b, "location.hash.split('=')[1].split(',').reduce((from, to) => to - from)"), 2)
	x, y := b.placeOn(0.2, 0.15)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	b.sees(".readout", " tasks on first · 1")
	b.click("[aria-label='Show all']")
	b.until("location.hash.endsWith('/timeline')")
}

func TestAClustersWorkersAndWhatTheyHold(t *testing.T) {
	b := loggedIn(t, apitest.Cluster(t, 2))
	id := b.store("v", "random.normal(size=(4096, 4096), seed=1)")
	b.visit("#/workers")
	b.until("document.querySelectorAll('.worker').length === 2")
	b.sees(".worker", "scheduler")
	b.until(`[...document.querySelectorAll(".worker")].every((card) => /Memory\s.* of \d+ MiB\s+Disk\s.* free of [^]*Device\s+cpu/.test(card.innerText))`)
	ids := eval[[]string](b, "[...document.querySelectorAll('.worker h2')].map((id) => id.innerText)")

	for address, selector := range map[string]string{"#/jobs/" + id: "[aria-label='Workers of the job']", "#/tensors/v": ".gauge"} {
		b.visit(address)
		for _, id := range ids {
			b.sees(selector, id)
		}
	}
	b.visit("#/tensors")
	b.sees("tbody tr", "2 workers")
}
