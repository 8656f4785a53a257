package api_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/exec/strided"
	"outcore/internal/format/npy"
	"outcore/internal/testkit/apitest"
)

// caller makes requests of a service.
type caller struct {
	*apitest.Service
	t *testing.T
}

// eachService runs a test against the embedded service, and against a cluster.
func eachService(t *testing.T, test func(c caller), options ...apitest.Option) {
	t.Run("embedded", func(t *testing.T) { test(caller{apitest.Embedded(t, options...), t}) })
	t.Run("cluster", func(t *testing.T) { test(caller{apitest.Cluster(t, 2, options...), t}) })
}

// open sends a request with the token and some pairs of a header and its value, which may replace that.
func (c caller) open(method, path string, body io.Reader, headers ...string) (*http.Response, error) {
	r, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+"/api/v1"+path, body)
	require.NoError(c.t, err)
	r.Header.Set("Authorization", "Bearer "+c.Token)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return http.DefaultClient.Do(r)
}

// do returns the body of an answer that must have some status.
func (c caller) do(status int, method, path, body string, headers ...string) string {
	c.t.Helper()
	response, err := c.open(method, path, strings.NewReader(body), headers...)
	require.NoError(c.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, status, response.StatusCode, "%s %s: %.300s", method, path, answer)
	return string(answer)
}

// field returns a text or a number in a JSON answer, by the keys that lead to it.
func (c caller) field(answer string, keys ...string) string {
	c.t.Helper()
	value := json.RawMessage(answer)
	for _, key := range keys {
		var object map[string]json.RawMessage
		require.NoError(c.t, json.Unmarshal(value, &object), answer)
		value = object[key]
	}
	require.NotEmpty(c.t, value, answer)
	return strings.Trim(string(value), `"`)
}

// hold opens a lease or a session, and returns its first event and the function that hangs up.
func (c caller) hold(path string) (event string, end func() error) {
	response, err := c.open("POST", path, nil) //nolint:bodyclose // end does
	require.NoError(c.t, err)
	for lines := bufio.NewScanner(response.Body); event == "" && lines.Scan(); {
		if data, is := strings.CutPrefix(lines.Text(), "data: "); is {
			event = data
		}
	}
	return event, response.Body.Close
}

// vector returns a .npy file.
func vector(values ...int64) string {
	return string(npy.Header(chunk.Int64, chunk.Shape{int64(len(values))})) + string(strided.BytesOf(values))
}
