package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The program uses all that the first release exported from chunk, ops, store, scheduler and gpu, and the fields and
// methods of the internal types that those lead to. testdata/released/listapi wrote it.
func TestAnotherModuleBuildsAgainstTheReleasedNames(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return data
	}
	folder, program := t.TempDir(), read("testdata/released/api.go.txt")
	module := bytes.Replace(read("../go.mod"), []byte("module outcore"), []byte("module example.test/user"), 1)
	module = fmt.Appendf(module, "\nrequire outcore v0.0.0\n\nreplace outcore => %q\n", root)
	for name, data := range map[string][]byte{"go.mod": module, "go.sum": read("../go.sum"), "main.go": program} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), data, 0o666))
	}
	build := exec.Command("go", "build", "-gcflags=-e", "-buildvcs=false", "-o", os.DevNull)
	build.Dir, build.Env = folder, append(os.Environ(), "GOPROXY=off", "GOWORK=off")
	out, err := build.CombinedOutput()
	lines := strings.Split(string(program), "\n")
	quoted := regexp.MustCompile(`(?m)^\./main\.go:\d+`).ReplaceAllStringFunc(string(out), func(place string) string {
		n, _ := strconv.Atoi(strings.TrimPrefix(place, "./main.go:"))
		return fmt.Sprintf("%s\n\tapi.go.txt:%d", lines[n-1], n)
	})
	require.NoError(t, err, "a released name is gone or has changed its type:\n%s", quoted)
}
