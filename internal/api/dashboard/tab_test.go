package dashboard_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/job"
	"outcore/internal/cluster/report"
	"outcore/internal/testkit/apitest"
	"outcore/internal/testkit/browser"
)

var (
	stopBrowser  = func() {}
	startBrowser = sync.OnceValues(func() (context.Context, error) {
		ctx, stop, err := browser.Start()
		if err == nil {
			stopBrowser = stop
		}
		return ctx, err
	})
)

func TestMain(m *testing.M) {
	status := m.Run()
	stopBrowser()
	os.Exit(status)
}

// patience is how long a page may take to show something.
const patience = 10 * time.Second

// tab is a browser's tab on a service. A proxy stands between them, in which a test can answer in the service's place.
type tab struct {
	t       *testing.T
	ctx     context.Context
	service *apitest.Service
	url     string

	mu        sync.Mutex
	intercept func(w http.ResponseWriter, r *http.Request) (answered bool)
}

// newTab opens an empty tab. The test fails if a page throws an exception or breaks its content security policy.
func newTab(t *testing.T, service *apitest.Service) *tab {
	first, err := startBrowser()
	if errors.Is(err, browser.ErrMissing) {
		t.Skip(err)
	}
	require.NoError(t, err)
	b := &tab{t: t, service: service}
	target, err := url.Parse(b.service.URL)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		intercept := b.intercept
		b.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)

	var closeTab func()
	b.url = proxy.URL
	b.ctx, closeTab = chromedp.NewContext(first)
	b.do(chromedp.EmulateViewport(1280, 900))
	var listening sync.WaitGroup
	messages := chromedp.Console(b.ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && message.Source != "network" && (message.Type == chromedp.ConsoleException || message.Type == chromedp.ConsoleError) {
				t.Errorf("%s:%d: %s", message.URL, message.Line+1, message.Text)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		listening.Wait()
	})
	return b
}

// loggedIn opens a tab by the link that logs in.
func loggedIn(t *testing.T, service *apitest.Service) *tab {
	b := newTab(t, service)
	b.do(chromedp.Navigate(b.url + "/#token=" + b.service.Token))
	b.sees("h1", "Jobs")
	return b
}

// answer has a function see each request first. With nil, all go to the service.
func (b *tab) answer(intercept func(w http.ResponseWriter, r *http.Request) (answered bool)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.intercept = intercept
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	defer time.AfterFunc(2*patience, func() { _ = chromedp.Cancel(b.ctx) }).Stop()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

// eval returns the value of some JavaScript, in which $ finds an element. Its arguments are put in as JSON.
func eval[T any](b *tab, script string, arguments ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](inPage(script, arguments), chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, script)
	return value
}

func inPage(script string, arguments []any) string {
	literals := make([]any, len(arguments))
	for i, argument := range arguments {
		literals[i], _ = json.Marshal(argument)
	}
	return fmt.Sprintf("(async ($) => ("+script+"))((selector) => document.querySelector(selector))", literals...)
}

// until waits for a condition in JavaScript to hold.
func (b *tab) until(condition string, arguments ...any) {
	b.t.Helper()
	holds := func() bool {
		met, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool](inPage("Boolean("+condition+")", arguments), chromedp.EvalAwaitPromise)) // the page may be loading
		return met
	}
	if !assert.Eventually(b.t, holds, patience, 15*time.Millisecond, "%s, with %q", condition, arguments) {
		b.t.Fatalf("%s shows:\n%s", eval[string](b, "location.hash"), eval[string](b, "document.body.innerText"))
	}
}

// sees waits until an element that a selector matches shows some text.
func (b *tab) sees(selector, text string) {
	b.t.Helper()
	b.until("[...document.querySelectorAll(%s)].some((element) => element.innerText.includes(%s))", selector, text)
}

func (b *tab) visit(address string) {
	b.t.Helper()
	eval[any](b, `new Promise((done) => {
		if (location.hash === %[1]s) done(null);
		addEventListener("hashchange", () => done(null), { once: true });
		location.hash = %[1]s;
	})`, address)
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.until("$(%s)", selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

// press sends keys to an element.
func (b *tab) press(selector, keys string, options ...chromedp.KeyOption) {
	b.t.Helper()
	b.until("($(%[1]s)?.focus(), document.activeElement === $(%[1]s))", selector)
	b.do(chromedp.KeyEvent(keys, options...))
}

// fill gives a box or a menu a value, as if it had been pasted or chosen.
func (b *tab) fill(selector, value string) {
	b.t.Helper()
	b.until("$(%s)", selector)
	eval[any](b, `($(%[1]s).value = %[2]s, ["input", "change"].map((type) => $(%[1]s).dispatchEvent(new Event(type, { bubbles: true }))))`, selector, value)
}

// submit runs a program, and waits for some time. Its one output, if it has one, is a stored tensor.
func (b *tab) submit(program, tensor, wait string) (status report.Job) {
	b.t.Helper()
	body := map[string]any{"program": program}
	if tensor != "" {
		body["outputs"] = map[string]string{"": "@" + tensor}
	}
	text, err := json.Marshal(body)
	require.NoError(b.t, err)
	request, err := http.NewRequestWithContext(b.t.Context(), http.MethodPost, b.service.URL+"/api/v1/jobs?wait="+wait, bytes.NewReader(text))
	require.NoError(b.t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + b.service.Token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(b.t, err)
	defer response.Body.Close()
	require.NoError(b.t, json.NewDecoder(response.Body).Decode(&status))
	require.NotEmpty(b.t, status.Job, status.Error)
	return status
}

// store computes a stored tensor, and returns the job's ID.
func (b *tab) store(name, program string) string {
	b.t.Helper()
	status := b.submit(program, name, "1m")
	require.Equal(b.t, job.Done, status.State, status.Error)
	return status.Job
}

func tensorAddress(name string) string {
	return "#/tensors/" + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}
