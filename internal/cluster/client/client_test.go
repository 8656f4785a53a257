package client

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/base/fault"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/worker"
	"outcore/internal/format"
	"outcore/internal/testkit/files"
)

func open(t *testing.T, store string) *Session {
	s, err := Open(t.Context(), Options{Store: store, Memory: 256 << 20, Threads: 1, Device: worker.Choice{Mode: "cpu"}})
	require.NoError(t, err)
	t.Cleanup(s.Close)
	return s
}

func request(program, source string, places ...string) Request {
	r := Request{Program: program, Sources: map[string]string{}}
	if source != "" {
		r.Sources["x"] = source
	}
	for _, place := range places {
		r.Outputs = append(r.Outputs, Destination{Place: place})
	}
	return r
}

func run(t *testing.T, s *Session, r Request) job.Record {
	j, err := s.Submit(t.Context(), r, false)
	require.NoError(t, err)
	record, err := s.Run(t.Context(), j)
	require.NoError(t, err)
	return record
}

func TestTheLifeOfAStoredTensor(t *testing.T) {
	s, out := open(t, t.TempDir()), t.TempDir()+"/out.npy"
	run(t, s, request("arange(6).reshape(2, 3)", "", "@grid"))
	tensors, err := s.List(t.Context())
	require.NoError(t, err)
	require.Len(t, tensors, 1)
	require.Equal(t, chunk.Shape{2, 3}, tensors[0].Shape)
	verdicts, err := s.Verify(t.Context(), nil)
	require.NoError(t, err)
	require.Equal(t, []Verdict{{Name: "grid", Blocks: 1}}, verdicts)
	run(t, s, request("grid + 1", "", out))
	files.Require(t, out, files.Counting(chunk.Int64, 1, 2, 3))

	require.ErrorContains(t, s.Remove(t.Context(), []string{"grid", "gird"}), `did you mean "grid"`)
	require.NoError(t, s.Remove(t.Context(), []string{"grid"}))
	_, err = s.Info(t.Context(), "@grid")
	require.True(t, fault.IsRefusal(err))
}

func TestRefusalsLeaveNoJob(t *testing.T) {
	s, folder := open(t, t.TempDir()), t.TempDir()
	for message, r := range map[string]Request{
		"two outputs":           request("1", "", folder+"/m.safetensors:a", folder+"/m.safetensors"),
		"not enough disk space": request("zeros(2**44, 'u1')", "", folder+"/x.npy"),
		"no bfloat16":           request("ones(2, 'bfloat16')", "", folder+"/x.npy"),
		"absent.npy":            request("x", folder+"/absent.npy"),
	} {
		_, err := s.Submit(t.Context(), r, false)
		require.ErrorContains(t, err, message)
		require.True(t, fault.IsRefusal(err), message)
	}
	jobs, err := s.Jobs(t.Context())
	require.NoError(t, err)
	require.Empty(t, jobs)
}

func TestAJobWithoutAProcessIsResumedOrReplaced(t *testing.T) {
	s, out := open(t, t.TempDir()), t.TempDir()+"/out.npy"
	var ids []string
	for _, program := range []string{"arange(2)", "arange(3)"} {
		j, err := s.Submit(t.Context(), request(program, "", out), false)
		require.NoError(t, err)
		j.Release()
		ids = append(ids, j.ID)
	}
	for i, want := range []job.State{job.Cancelled, job.Interrupted} {
		status, err := s.Status(t.Context(), ids[i])
		require.NoError(t, err)
		require.Equal(t, want, status.State)
	}
	j, err := s.Resume(t.Context(), ids[1])
	require.NoError(t, err)
	_, err = s.Run(t.Context(), j)
	require.NoError(t, err)
	files.Require(t, out, files.Counting(chunk.Int64, 0, 3))
}

func TestWhatAZarrOutputInherits(t *testing.T) {
	s, folder, x := open(t, t.TempDir()), t.TempDir(), files.Counting(chunk.Int16, 0, 2, 3)
	d, err := files.Draft(t, "job", folder+"/x.zarr", x)
	require.NoError(t, err)
	d.Description = format.Description{Dimensions: []string{"y", "x"}, Attributes: map[string]json.RawMessage{
		"scale_factor": []byte("0.5"), "history": []byte(`"` + strings.Repeat("a", int(labelRoom(s.budget.Memory))) + `"`),
	}}
	files.Fill(t, d, x)
	require.NoError(t, format.Publish(t.Context(), d))
	for program, want := range map[string]struct{ named, packed bool }{
		"x[::-1]": {true, true}, "x[x > 1]": {false, true}, "pad(concatenate([x, x]), 1, 'edge')": {true, true},
		"x + 1": {true, false}, "decode(x)": {true, false}, "pad(x, 1)": {true, false},
	} {
		out := t.TempDir() + "/out.zarr"
		p, err := s.Plan(t.Context(), request(program, d.Path, out))
		require.NoError(t, err)
		require.Contains(t, strings.Join(p.Warnings, "\n"), `"history"`)
		record := run(t, s, request(program, d.Path, out))
		require.Equal(t, program != "decode(x)", len(Warnings(record)) == 1, program)
		source, err := files.Open(t, out)
		require.NoError(t, err)
		require.Equal(t, want.named, format.Describe(source).Dimensions != nil, program)
		require.Equal(t, want.packed, source.Layout().Encoding != nil, program)
	}
}
