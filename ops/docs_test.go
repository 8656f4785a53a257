package ops

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualListsEveryFunction(t *testing.T) {
	manual, err := os.ReadFile("../docs/operations.md")
	require.NoError(t, err)
	listed := map[string]bool{}
	for _, match := range regexp.MustCompile("`([a-z0-9_.]+)[(`]").FindAllSubmatch(manual, -1) {
		listed[string(match[1])] = true
	}
	for name := range functions {
		assert.True(t, listed[name], "docs/operations.md lacks %s", name)
	}
}
