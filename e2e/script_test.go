package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/rig"
)

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+":"+env.Getenv("PATH"))
			env.Setenv("OUTCORE_STORE", filepath.Join(env.WorkDir, "store"))
			return nil
		},
		// "refused ARGS" runs submit, which has to end with status 2.
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"refused": func(ts *testscript.TestScript, _ bool, args []string) {
			if err := ts.Exec("submit", args...); err == nil || err.Error() != "exit status "+strconv.Itoa(2) {
				ts.Fatalf("want a refusal, got %v", err)
			}
		}},
	})
}

func TestDocumentedExamples(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"../README.md", "../docs/cookbook.md"} {
		newPlace(t).runExamples(name)
	}
}

func TestDocumentedRequests(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("it needs curl")
	}
	p := newPlace(t)
	service, err := p.Serve()
	require.NoError(t, err)
	defer service.End(syscall.SIGKILL)
	p.with("API="+service.URL+"/api/v1", "AUTH=Authorization: Bearer "+service.Token, "no_proxy=*").runExamples("../docs/api.md")
}

// runExamples runs each console block of a page: a line that starts with "$ " has to print the lines after it.
func (p place) runExamples(page string) {
	text, err := os.ReadFile(page)
	require.NoError(p.t, err)
	blocks := regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(string(text), -1)
	require.NotEmpty(p.t, blocks, page)
	for _, block := range blocks {
		for _, example := range strings.Split("\n"+strings.TrimSpace(block[1]), "\n$ ")[1:] {
			line, want, _ := strings.Cut(example, "\n")
			shell := exec.Command("sh", "-c", line)
			shell.Dir, shell.Env = p.Dir, append(p.Command("submit").Env, "PATH="+bin+":"+os.Getenv("PATH"))
			done := rig.Begin(shell)()
			require.NoError(p.t, done.Err(), line)
			require.Equal(p.t, want, strings.TrimSuffix(done.Stdout, "\n"), line)
		}
	}
}

func TestBesidePython(t *testing.T) {
	t.Parallel()
	python := exec.Command(needs(t, "OUTCORE_TEST_PYTHON", "a Python with the packages that .ci/run lists"), "-B", "-m", "unittest")
	python.Dir, python.Env = "python", append(newPlace(t).Command("submit").Env, "OUTCORE_TEST_SUBMIT="+filepath.Join(bin, "submit"))
	require.NoError(t, rig.Begin(python)().Err())
}
