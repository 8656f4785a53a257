package plan_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dustin/go-humanize"
	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/require"

	"outcore/internal/exec"
	"outcore/ops"
)

var update = flag.Bool("update", false, "rewrite the golden plans")

// TestGoldenPlans plans each case in testdata. A case is an archive of a program, the rest of its ops.Request in JSON,
// and its plan.
func TestGoldenPlans(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			program, rest, golden := archive.Files[0], archive.Files[1], &archive.Files[2]
			request := ops.Request{Program: string(program.Data), Budget: 160 << 20, Outputs: []ops.Output{{}}}
			require.NoError(t, json.Unmarshal(rest.Data, &request))
			p, _, err := ops.Compile(request)
			require.NoError(t, err)
			if *update {
				golden.Data = []byte(describe(p))
				require.NoError(t, os.WriteFile(path, txtar.Format(archive), 0o666))
			}
			require.Equal(t, string(golden.Data), describe(p))
		})
	}
}

func describe(p *exec.Plan) string {
	var text strings.Builder
	for _, s := range p.Stages {
		read, written := s.Traffic()
		role := []string{exec.Spills: "spill", exec.Probes: "fact", exec.Reports: "report", exec.Outputs: "output"}[s.Role]
		fmt.Fprintf(&text, "%d. %s %s: %d tasks of %v, reads %s, writes %s", s.ID+1, role, s.Name(), s.Tasks(), s.Grid.Cell,
			humanize.IBytes(uint64(read)), humanize.IBytes(uint64(written)))
		if s.Leader() != s {
			fmt.Fprintf(&text, ", in the scan of %d", s.Leader().ID+1)
		}
		text.WriteString("\n")
	}
	for _, note := range p.Notes {
		outcome := "declined"
		if note.Applied {
			outcome = "applied"
		}
		fmt.Fprintf(&text, "%s %s: %s\n", note.Pass, outcome, note.Text)
	}
	return text.String()
}
