package dashboard_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/apitest"
)

func TestLoggingInAndOut(t *testing.T) {
	b := newTab(t, apitest.Embedded(t))
	b.do(chromedp.Navigate(b.url + "/#/workers"))
	b.press("[name=token]", "wrong"+kb.Enter)
	b.sees("[role=alert]", "did not accept the token")
	b.fill("[name=token]", " "+b.service.Token+" ")
	b.click(".login button")
	b.sees(".worker", "Memory")
	b.do(chromedp.Reload())
	b.sees(".worker", "Memory")

	b.click("[aria-label='Log out']")
	b.sees("h1", "Log in")
	require.Zero(t, eval[int](b, "localStorage.length"))
	b.visit("#token=" + b.service.Token)
	b.sees("h1", "Jobs")
	require.Equal(t, "#/jobs", eval[string](b, "location.hash"))
}

func TestAViewSaysWhyItShowsNothing(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	for address, text := range map[string]string{
		"#/jobs": "No jobs yet", "#/tensors": "No stored tensors yet", "#/jobs/none": `there is no job "none"`, "#/tensors/none": "none",
		"#/nowhere": "no such page", "#/jobs/a/b": "no such page", "#/%": "no such page",
	} {
		b.visit(address)
		b.sees(".state:not(.loading)", text)
	}

	proceed := make(chan struct{})
	b.answer(func(w http.ResponseWriter, r *http.Request) bool {
		select {
		case <-proceed:
		case <-r.Context().Done():
		}
		http.Error(w, `{"error": "the disk is on fire", "status": 422}`, http.StatusUnprocessableEntity)
		return true
	})
	b.visit("#/workers")
	b.sees(".loading", "Loading the workers")
	close(proceed)
	b.sees(".failed", "the disk is on fire")
	b.answer(nil)
	b.click(".failed button")
	b.sees(".worker", "idle")

	b.answer(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	b.sees(".cut-off", "Cut off from the server")
	b.sees(".worker", "idle")
	b.answer(nil)
	b.until("!$('.cut-off')")
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `<b id=made>a/../b</b> & "c" ?#%41 ${d}`
	b := loggedIn(t, apitest.Embedded(t))
	id := b.store(markup, "arange(3) # "+markup)
	for _, address := range []string{"#/jobs", "#/jobs/" + id, "#/jobs/" + id + "/plan", "#/tensors"} {
		b.visit(address)
		b.sees("main", markup)
		require.False(t, eval[bool](b, "$('#made') !== null"), address)
	}
	b.click("tbody a")
	b.sees("h1", markup)
	b.sees(".readout", "Showing every element")
	b.visit("#/run")
	b.fill("#program", markup)
	b.click("#explain")
	b.sees("[role=alert]", markup)
	require.False(t, eval[bool](b, "$('#made') !== null"))
}

func TestEveryViewFitsAPhoneAndNamesItsControls(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	name := strings.Repeat("long_name_", 12)
	id := b.store(name, fmt.Sprintf("%s = ones((3, 40, 50))\nsort(%[1]s)", name))
	b.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateTouch))
	for address, ready := range map[string]string{
		"#/jobs": "tbody tr", "#/jobs/" + id: ".time-split", "#/jobs/" + id + "/timeline": "canvas", "#/jobs/" + id + "/plan": ".plan",
		"#/workers": ".worker", "#/tensors": "tbody tr", "#/tensors/" + name: ".viewer[aria-busy=false]", "#/run": "#program",
	} {
		b.visit(address)
		b.until("$(%s)", ready)
		require.LessOrEqual(t, eval[int](b, "document.documentElement.scrollWidth"), 360, address)
		require.Empty(t, eval[[]string](b, `[...document.querySelectorAll("a, button, input, select, textarea, canvas")]
			.filter((control) => control.tabIndex < 0 || !(control.ariaLabel || control.labels?.length || control.textContent.trim()))
			.map((control) => control.outerHTML)`), address)
	}
}

func TestTheThemeIsTheSystemsUntilAnotherIsChosen(t *testing.T) {
	const isDark = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128"
	b := loggedIn(t, apitest.Embedded(t))
	b.until("!(" + isDark + ")")
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	require.NoError(t, err)
	b.until(isDark)
	b.press("[aria-label='Use the light theme']", kb.Enter)
	b.do(chromedp.Reload())
	b.until("$('h1') && !(" + isDark + ")")
}

func TestTheKeyboardReachesEachSection(t *testing.T) {
	b := loggedIn(t, apitest.Embedded(t))
	b.do(chromedp.KeyEvent(kb.Tab))
	b.sees(":focus", "Skip to the content")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.Tab, 5) + kb.Enter))
	b.sees("h1", "Run a program")
	b.do(chromedp.KeyEvent(kb.Tab))
	b.until("document.activeElement.id === 'program' && document.title === 'Run · outcore'")
	eval[any](b, "history.back() ?? null")
	b.sees("[aria-current]", "Jobs")
}
