package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/rig"
)

// A large file's tiles reach the disk after their tasks have ended, so the journal must not get ahead of them.
func TestALargeFileIsWholeAfterAKill(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	const program = "random.integers(1, 2**62, 5 * 10**7, seed=1)"
	command := p.Command("submit", "run", program, "-o", "x.npy", "--threads", "1")
	wait := rig.Begin(command)
	p.eventually("some tasks are in the journal", func() bool {
		for _, journal := range p.files("store/scratch/*/journal") {
			text, _ := os.ReadFile(p.path(journal))
			return strings.Count(string(text), "\n") > 3
		}
		return false
	})
	proceed(command, syscall.SIGKILL)
	require.NotZero(t, wait().Status)
	p.ok("resume", p.lastJob().Job)
	require.Equal(t, "True", p.value("all(x == "+program+")", "x=x.npy"))
}
