package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestThePythonPackageHasEveryFunction(t *testing.T) {
	for name, want := range files() {
		got, err := os.ReadFile(filepath.Join("../../../../python/src/outcore", name))
		require.NoError(t, err)
		require.Equal(t, want, string(got), "%s is out of date; run: go generate ./internal/lang/calls/gen", name)
	}
}
