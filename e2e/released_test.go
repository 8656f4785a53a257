package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/internal/base/host"
)

// unpack extracts what the first release wrote; testdata/released/make.sh says what that is. Its journals are made to
// be of this boot, as they are after an upgrade without a restart.
func (p place) unpack(name string) {
	file, err := os.Open(filepath.Join("testdata/released", name+".tar.gz"))
	require.NoError(p.t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	require.NoError(p.t, err)
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(p.t, err)
		path := p.path(header.Name)
		if header.Typeflag == tar.TypeDir {
			require.NoError(p.t, os.MkdirAll(path, 0o777))
			continue
		}
		data, err := io.ReadAll(archive)
		require.NoError(p.t, err)
		if filepath.Base(path) == "journal" {
			data = regexp.MustCompile(`^boot .*`).ReplaceAllLiteral(data, []byte("boot "+host.BootID()))
		}
		require.NoError(p.t, os.WriteFile(path, bytes.TrimRight(data, "\x00"), 0o666))
		require.NoError(p.t, os.Truncate(path, int64(len(data))))
	}
}

// requireReleasedTensors checks that the tensors of an archive are there and whole, and that no other is.
func (p place) requireReleasedTensors(wide bool) {
	names, program := []string{"grid", "größe/ü"}, "all(grid == arange(35).reshape(5, 7)) & all(x == arange(1000) * 0.5)"
	if wide {
		names, program = append(names, "wide"), program+" & all(wide == arange(4 * 10**7) // 10**7)"
	}
	var listed struct{ Tensors []struct{ Name string } }
	p.json(&listed, "ls")
	require.Len(p.t, listed.Tensors, len(names))
	for i, name := range names {
		require.Equal(p.t, name, listed.Tensors[i].Name)
	}
	p.ok("verify")
	require.Equal(p.t, "True", p.value(program, "x=@größe/ü"))
}

// jobsByState returns the IDs of the jobs in each state.
func (p place) jobsByState() map[string][]string {
	var listed struct{ Jobs []report }
	p.json(&listed, "jobs")
	ids := map[string][]string{}
	for _, r := range listed.Jobs {
		ids[r.State] = append(ids[r.State], r.Job)
	}
	return ids
}

// resumeReleasedJob finishes an archive's interrupted job, and returns what the command said meanwhile.
func (p place) resumeReleasedJob() string {
	done := p.Submit("resume", p.jobsByState()["interrupted"][0])
	require.NoError(p.t, done.Err())
	require.Equal(p.t, "True", p.value("all(even == arange(0, 35, 2)) & (total == 2999999997 + 306)"))
	return done.Stderr
}

func TestAReleasedStoreOpensWhole(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.unpack("store")
	require.Len(t, p.jobsByState()["done"], 5)
	p.requireReleasedTensors(false)
	require.Contains(t, p.resumeReleasedJob(), "plans it differently, so it begins again")
	require.Len(t, p.files("store/tensors/*"), 4)
	require.Empty(t, p.files("store/scratch/*"))
}

func TestAReleasedClusterOpensWhole(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.unpack("cluster")
	p, workers := p.cluster(2)
	jobs := p.jobsByState()
	require.Len(t, jobs["done"], 6)
	require.Len(t, jobs["cancelled"], 1)
	require.Len(t, jobs["interrupted"], 1)
	require.Len(t, jobs, 3)
	p.requireReleasedTensors(true)
	workers.Kill()
	p, _ = p.cluster(2)
	p.requireReleasedTensors(true)
	halfWritten := "worker?/clusters/*/tensors/" + jobs["interrupted"][0] + "-0"
	require.NotEmpty(t, p.files(halfWritten))
	p.resumeReleasedJob()
	require.Empty(t, p.files(halfWritten))
	require.Empty(t, p.files("worker?/clusters/*/scratch/*"))
}

func TestAReleasedDurableCopyOpensWhole(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.unpack("durable")
	p, _ = p.cluster(1, "--durable", p.path("durable"))
	p.requireReleasedTensors(true)
}
