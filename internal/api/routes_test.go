package api_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// routes lists those of the OpenAPI description, as a method and a path.
func (c caller) routes() (routes []string) {
	var description struct{ Paths map[string]map[string]any }
	require.NoError(c.t, json.Unmarshal([]byte(c.do(200, "GET", "/openapi.json", "")), &description))
	for path, methods := range description.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+strings.TrimPrefix(path, "/api/v1"))
		}
	}
	return routes
}

var parameter = regexp.MustCompile(`\{\w+\}`)

// tour is a caller that notes which routes it has driven.
type tour struct {
	caller
	driven map[string]bool
}

// drive requests a route with a value for its parameter, and checks the status and a part of the answer.
func (t tour) drive(route, value, body string, status int, part string) string {
	t.t.Helper()
	bare, _, _ := strings.Cut(route, "?")
	t.driven[bare] = true
	method, path, _ := strings.Cut(parameter.ReplaceAllLiteralString(route, value), " ")
	answer := t.do(status, method, path, body)
	require.Contains(t.t, answer, part, route)
	return answer
}

func TestEveryRoute(t *testing.T) {
	eachService(t, func(c caller) {
		t := tour{c, map[string]bool{}}
		t.tensorsAndPrograms()
		t.jobs()
		t.leasesAndSessions()
		t.workers()
		t.drive("GET /openapi.json", "", "", 200, `"openapi":"3.`)
		for _, route := range c.routes() {
			require.True(c.t, t.driven[route], "%s is not driven", route)
		}
	})
}

func (t tour) tensorsAndPrograms() {
	t.drive("PUT /tensors/{name}", "x", vector(3, 1, 2), 200, `"shape":[3]`)
	t.drive("GET /tensors/{name}?slice=::-2", "x", "", 200, vector(2, 3))
	t.drive("GET /tensors/{name}/placement", "x", "", 200, `"workers"`)
	t.drive("GET /info?source=@x", "", "", 200, `"dtype":"int64"`)
	t.drive("POST /verify", "", "{}", 200, `"x"`)
	t.drive("POST /explain", "", `{"program": "sort(x)"}`, 200, `"stages"`)
	t.drive("POST /compute", "", `{"program": "x * k", "parameters": {"k": 2}}`, 200, vector(6, 2, 4))
	t.drive("POST /pictures", "", `{"program": "x"}`, 200, "\x89PNG")

	const arrow = "application/vnd.apache.arrow.stream"
	t.do(200, "PUT", "/tensors/a%2Fb", t.do(200, "GET", "/tensors/x", "", "Accept", arrow), "Content-Type", arrow)
	t.drive("GET /tensors", "", "", 200, `"a/b"`)
	t.drive("GET /tensors/{name}", "a%2Fb", "", 200, vector(3, 1, 2))
	t.drive("DELETE /tensors/{name}", "a%2Fb", "", 200, "a/b")
	t.drive("GET /tensors/{name}", "a%2Fb", "", 404, `"code":"not_found"`)
}

func (t tour) jobs() {
	id := t.field(t.drive("POST /jobs", "", `{"program": "sort(x)", "sources": {"x": "@x"}, "outputs": {"": "@y"}}`, 200, ""), "job")
	status := t.drive("GET /jobs/{id}?wait=30s", id, "", 200, `"state":"done"`)
	require.Contains(t.t, t.field(status, "stages"), `"name":"sort"`)
	t.drive("GET /tensors/{name}", "y", "", 200, vector(1, 2, 3))
	t.drive("GET /jobs/{id}/events", id, "", 200, "event: status")
	t.drive("GET /jobs/{id}/timeline", id, "", 200, `"lanes"`)
	t.drive("GET /jobs/{id}/plan", id, "", 200, "sort")
	t.drive("GET /jobs", "", "", 200, id)
	t.drive("GET /activity", "", "", 200, id)

	endless := t.field(t.do(200, "POST", "/jobs", `{"program": "random.normal(size=10**12).sum()"}`), "job")
	t.drive("POST /jobs/{id}/cancel", endless, "", 200, `"cancelled"`)
	t.drive("POST /jobs/{id}/resume", endless, "", 409, "cancelled")
}

func (t tour) leasesAndSessions() {
	t.driven["POST /leases"], t.driven["POST /sessions"] = true, true
	lease, end := t.hold("/leases")
	temporary := "/tensors/" + t.field(lease, "prefix") + "a"
	t.do(200, "PUT", temporary, vector(1))
	require.NoError(t.t, end())
	require.Eventually(t.t, func() bool { return !strings.Contains(t.do(200, "GET", "/tensors?temporary=true", ""), "~") }, 20*time.Second, 10*time.Millisecond)

	session, end := t.hold("/sessions")
	defer end() //nolint:errcheck // the service stops next
	id := t.field(session, "lease")
	x := t.field(t.drive("POST /sessions/{id}/inputs", id, `{"source": "@x"}`, 200, `"shape":[3]`), "result", "value")
	call := fmt.Sprintf(`{"function": "cumsum", "arguments": [{"value": %s}]}`, x)
	y := t.field(t.drive("POST /sessions/{id}/calls", id, call, 200, `"dtype":"int64"`), "result", "value")
	values := `{"values": [` + y + `]}`
	t.drive("POST /sessions/{id}/sources", id, values, 200, "@x")
	t.drive("POST /sessions/{id}/evaluate", id, values, 200, vector(3, 4, 6))
	archive := filepath.Join(t.Folder, "out.npz")
	outputs := fmt.Sprintf(`{"outputs": [{"value": %s, "place": %q}]}`, y, archive+":sums")
	t.drive("POST /sessions/{id}/explain", id, outputs, 200, "cumsum")
	t.do(200, "GET", "/jobs/"+t.field(t.drive("POST /sessions/{id}/jobs", id, outputs, 200, ""), "job")+"?wait=30s", "")
	t.drive("POST /sessions/{id}/dataset", id, fmt.Sprintf(`{"source": %q}`, archive), 200, `"key":"sums"`)
	t.drive("POST /sessions/{id}/release", id, values, 200, "sources")
	t.do(422, "POST", "/sessions/"+id+"/evaluate", values)
}

func (t tour) workers() {
	self := t.field(t.drive("GET /service", "", "", 200, `"confined":true`), "worker")
	t.drive("GET /workers", "", "", 200, self)
	if t.Others == nil {
		t.drive("POST /rebalance", "", "", 422, "only a cluster")
		t.drive("POST /workers/{id}/retire", self, "", 422, "only a cluster")
		return
	}
	other := caller{t.Others[0], t.t}
	id := t.field(other.do(200, "GET", "/service", ""), "worker")
	t.drive("POST /rebalance", "", "", 202, "")
	t.drive("POST /workers/{id}/retire", self, "", 422, "hosts the cluster's NATS")
	t.drive("POST /workers/{id}/retire", id, "", 202, "")
	require.Eventually(t.t, func() bool { return !strings.Contains(t.do(200, "GET", "/workers", ""), id) }, time.Minute, 20*time.Millisecond)
	t.drive("GET /tensors/{name}", "y", "", 200, vector(1, 2, 3))
}

func TestNoRouteAnswersWithoutTheTokenOrToAnotherOrigin(t *testing.T) {
	eachService(t, func(c caller) {
		c.do(200, "PUT", "/tensors/x", vector(7))
		for _, route := range append(c.routes(), "GET /no-such-route") {
			method, path, _ := strings.Cut(parameter.ReplaceAllString(route, "x"), " ")
			for _, header := range []string{"", "Bearer", "Bearer wrong", "Basic " + c.Token} {
				require.Equal(c.t, "unauthorized", c.field(c.do(401, method, path, "{}", "Authorization", header), "code"))
			}
			c.do(403, method, path, "{}", "Origin", "http://elsewhere.test", "Sec-Fetch-Site", "cross-site")
		}
		require.Equal(c.t, vector(7), c.do(200, "GET", "/tensors/x", ""))
	})
}

func TestOnlySharedPathsAreOpened(t *testing.T) {
	eachService(t, func(c caller) {
		outside := c.t.TempDir()
		require.NoError(c.t, os.WriteFile(filepath.Join(outside, "x.npy"), []byte(vector(1)), 0o666))
		require.NoError(c.t, os.Symlink(outside, filepath.Join(c.Folder, "link")))
		for _, folder := range []string{outside, c.Folder + "/link", c.Folder + "/../" + filepath.Base(outside)} {
			c.do(http.StatusForbidden, "POST", "/compute", fmt.Sprintf(`{"program": "x", "sources": {"x": %q}}`, folder+"/x.npy"))
			c.do(http.StatusForbidden, "POST", "/jobs", fmt.Sprintf(`{"program": "1", "outputs": {"": %q}}`, folder+"/y.npy"))
			c.do(http.StatusForbidden, "GET", "/info?source="+folder+"/x.npy", "")
		}
		require.NoFileExists(c.t, filepath.Join(outside, "y.npy"))
	})
}
