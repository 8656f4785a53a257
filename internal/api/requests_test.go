package api_test

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/cluster/member"
)

func TestErrorsHaveOneForm(t *testing.T) {
	eachService(t, func(c caller) {
		answer := c.do(422, "POST", "/jobs", `{"program": "a = ones(3)\nb = 'é' and a.sum(axis=2)"}`)
		require.Equal(c.t, "2", c.field(answer, "place", "line"))
		require.Contains(c.t, c.field(answer, "error"), c.field(answer, "cause"))
		require.Equal(c.t, "AxisError", c.field(c.do(422, "POST", "/jobs", `{"program": "ones(3).sum(axis=2)"}`), "exception"))
		require.Equal(c.t, "malformed", c.field(c.do(400, "POST", "/jobs", `{"program`), "code"))
		require.Equal(c.t, "too_large", c.field(c.do(413, "POST", "/jobs", `{"program": "`+strings.Repeat("1", 1<<20)+`"}`), "code"))
		require.Equal(c.t, "not_found", c.field(c.do(404, "GET", "/jobs/nothing", ""), "code"))
		require.Equal(c.t, "method_not_allowed", c.field(c.do(405, "PATCH", "/jobs", ""), "code"))
	})
}

func TestOneKeyMakesOneJob(t *testing.T) {
	eachService(t, func(c caller) {
		ids := make([]string, 8)
		var all sync.WaitGroup
		for i := range ids {
			all.Go(func() {
				ids[i] = c.field(c.do(200, "POST", "/jobs", `{"program": "1"}`, "Idempotency-Key", "a b/c"), "job")
			})
		}
		all.Wait()
		for _, id := range ids {
			require.Equal(c.t, ids[0], id)
		}
		require.Equal(c.t, 1, strings.Count(c.do(200, "GET", "/jobs", ""), `"job":`))
		c.do(409, "POST", "/jobs", `{"program": "2"}`, "Idempotency-Key", "a b/c")
	})
}

func TestAnUploadThatBreaksOffOrStallsLeavesNothing(t *testing.T) {
	eachService(t, func(c caller) {
		whole := vector(make([]int64, 3<<20)...)
		stalled, never := io.Pipe()
		defer never.Close()
		for _, rest := range []io.Reader{strings.NewReader(""), iotest.ErrReader(io.ErrClosedPipe), stalled} {
			if response, err := c.open("PUT", "/tensors/x", io.MultiReader(strings.NewReader(whole[:len(whole)/2]), rest)); err == nil {
				require.NoError(c.t, response.Body.Close())
				require.Equal(c.t, 4, response.StatusCode/100)
			}
		}
		c.do(404, "GET", "/tensors/x", "")
		require.Eventually(c.t, func() bool {
			alone, _ := filepath.Glob(c.Store + "/tensors/*")
			shared, _ := filepath.Glob(filepath.Dir(c.Store) + "/*/clusters/*/tensors/*")
			return len(alone)+len(shared) == 0
		}, 20*time.Second, 20*time.Millisecond)
	}, func(c *member.Config) { c.Patience = time.Second })
}

func TestManyClientsGetTheirOwnResults(t *testing.T) {
	eachService(t, func(c caller) {
		var all sync.WaitGroup
		for i := range int64(40) {
			all.Go(func() {
				c.do(200, "POST", "/jobs?wait=2m", fmt.Sprintf(`{"program": "arange(2) + %d", "outputs": {"": "@y%[1]d"}}`, i))
				require.Equal(c.t, vector(i, i+1), c.do(200, "GET", fmt.Sprint("/tensors/y", i), ""))
			})
		}
		all.Wait()
	})
}
