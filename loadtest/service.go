package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"outcore/client"
	"outcore/internal/cluster/wire"
	"outcore/internal/testkit/rig"
)

// served is a running "submit serve", and a client of it.
type served struct {
	*settings
	*rig.Service
	api *client.Client
}

// service measures the HTTP API.
func service(s *settings) error {
	parts := []struct {
		name string
		run  func(served) error
	}{{"transfer", served.transfer}, {"tiny", served.tinyJobs}, {"clients", served.manyClients}, {"dashboard", served.watched}}
	for _, part := range parts {
		if !s.wants(part.name) {
			continue
		}
		process, err := s.rig.Serve()
		if err != nil {
			return err
		}
		v := served{s, process, client.New(process.URL, process.Token)}
		v.api.HTTP = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients, WriteBufferSize: 256 << 10}}
		err = part.run(v)
		peak := process.Peak()
		process.End(syscall.SIGTERM)
		if fmt.Printf("  the service's peak: %d MiB of %d\n\n", peak>>20, s.budget>>20); err == nil && peak > s.budget {
			err = errors.New("the service's peak is above the budget")
		}
		if err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
	}
	return nil
}

// timings are the seconds of each run of some measures.
type timings map[string][]float64

func (t timings) time(name string, do func() error) error {
	began := time.Now()
	err := do()
	t[name] = append(t[name], time.Since(began).Seconds())
	return err
}

func (t timings) median(name string) float64 {
	return slices.Sorted(slices.Values(t[name]))[len(t[name])/2]
}

// transfer times a float32 tensor from a file into the store and back to a synced file, by the commands and over HTTP.
func (v served) transfer() error {
	ctx, t := context.Background(), timings{}
	if _, err := v.submit("run", fmt.Sprintf(`random.uniform(size=%d, dtype="float32", seed=1).reshape(-1, 1000)`, int64(v.size)/1000*1000), "-o", "in.npy"); err != nil {
		return err
	}
	defer v.remove("*.npy")
	command := func(args ...string) func() error {
		return func() error { _, err := v.submit(args...); return err }
	}
	ways := []struct {
		in, out  string
		up, down func() error
	}{
		{"import", "export", command("import", "in.npy", "@x"), command("export", "@x", "out.npy")},
		{"PUT", "GET", func() error { return v.upload(ctx, "in.npy", "x") }, func() error { return v.download(ctx, "x", "out.npy") }},
	}
	for run := range v.runs {
		for _, way := range ways {
			v.settle(8*v.size, "in.npy")
			err := t.time(way.in, way.up)
			if v.settle(8*v.size, "store/tensors"); err == nil {
				err = t.time(way.out, way.down)
			}
			if err == nil && run == 0 {
				err = v.sameFiles("in.npy", "out.npy")
			}
			if err = errors.Join(err, v.api.Remove(ctx, "x")); err != nil {
				return err
			}
			v.remove("out.npy")
		}
		slices.Reverse(ways)
	}
	fmt.Printf("A tensor of %.2f GB, as the median of %d runs:\n", 4*v.size/1e9, v.runs)
	for _, pair := range [][2]string{{"PUT", "import"}, {"GET", "export"}} {
		http, command := t.median(pair[0]), t.median(pair[1])
		fmt.Printf("  %s %.2f s, submit %s %.2f s: %.2f times (runs: %.2f and %.2f)\n", pair[0], http, pair[1], command, http/command, t[pair[0]], t[pair[1]])
	}
	return nil
}

func (v served) upload(ctx context.Context, file, name string) error {
	in, err := os.Open(v.path(file))
	if err == nil {
		_, err = v.api.Upload(ctx, name, in)
	}
	return err
}

func (v served) download(ctx context.Context, name, file string) error {
	npy, err := v.api.Download(ctx, name, "")
	if err != nil {
		return err
	}
	defer npy.Close()
	out, err := os.Create(v.path(file))
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(struct{ io.Writer }{out}, npy, buffer)
	return errors.Join(err, out.Sync(), out.Close())
}

func (v served) sameFiles(a, b string) error {
	r, err := v.submit("run", "count_nonzero(a != b)", "a="+a, "b="+b)
	if err == nil && r.Results[0].Text != "0" {
		err = fmt.Errorf("%s and %s differ: %s", a, b, r.Results[0].Text)
	}
	return err
}

// tinyJobs times jobs of one task, from the request to the answer. The same jobs on a store in memory, where a sync costs
// nothing, tell how much of that is the disk's.
func (v served) tinyJobs() error {
	fmt.Println("A tiny job, as the median of 200:")
	if err := v.timeTinyJobs("on disk"); err != nil {
		return err
	}
	store, err := os.MkdirTemp("/dev/shm", "loadtest-")
	if err != nil {
		fmt.Println("  there is no folder in memory, so the syncs cannot be left out")
		return nil
	}
	defer os.RemoveAll(store)
	if v.Service, err = v.rig.Serve("--store", store); err != nil {
		return err
	}
	defer v.End(syscall.SIGTERM)
	v.api = client.New(v.URL, v.Token)
	return v.timeTinyJobs("without syncs")
}

func (v served) timeTinyJobs(where string) error {
	ctx, t := context.Background(), timings{}
	for i := range 200 {
		program := client.Program{Text: fmt.Sprintf("arange(%d).sum()", i+1)}
		want := int64(i * (i + 1) / 2)
		err := errors.Join(
			t.time("printed", func() error { return v.runAndCheck(ctx, program, want) }),
			t.time("stored", func() error {
				_, err := v.api.Run(ctx, client.Request{Program: program, Outputs: map[string]string{"": "@tiny"}})
				return err
			}),
			t.time("computed", func() error { return v.computeAndCheck(ctx, program, want) }))
		if err != nil {
			return err
		}
	}
	fmt.Printf("  %s: %.1f ms with its value printed, %.1f ms with it stored, and %.1f ms by /compute\n",
		where, 1e3*t.median("printed"), 1e3*t.median("stored"), 1e3*t.median("computed"))
	return nil
}

func (v served) runAndCheck(ctx context.Context, program client.Program, want int64) error {
	j, err := v.api.Run(ctx, client.Request{Program: program})
	if err == nil && j.Results[0].Text != fmt.Sprint(want) {
		err = fmt.Errorf("%s gave %s, and not %d", program.Text, j.Results[0].Text, want)
	}
	return err
}

func (v served) computeAndCheck(ctx context.Context, program client.Program, want int64) error {
	got, err := client.Compute[int64](ctx, v.api, program)
	if err == nil && got.Data[0] != want {
		err = fmt.Errorf("%s gave %d, and not %d", program.Text, got.Data[0], want)
	}
	return err
}

const clients = 200

// manyClients has each client, all at once, store a tensor of its own, sort it in a job, and read and delete the result.
func (v served) manyClients() error {
	const length = 50_000
	began := time.Now()
	all, ctx := errgroup.WithContext(context.Background())
	for i := range int64(clients) {
		all.Go(func() error {
			in, out := fmt.Sprint("in", i), fmt.Sprint("out", i)
			x := client.Array[int64]{Shape: []int64{length}, Data: make([]int64, length)}
			for k := range x.Data {
				x.Data[k] = int64(k)*7919%length + i
			}
			if _, err := client.Put(ctx, v.api, in, x); err != nil {
				return err
			}
			if _, err := v.api.Run(ctx, client.Request{Program: client.Program{Text: "sort(" + in + ")"}, Outputs: map[string]string{"": "@" + out}}); err != nil {
				return err
			}
			sorted, err := client.Get[int64](ctx, v.api, out, "")
			if slices.Sort(x.Data); err == nil && !slices.Equal(sorted.Data, x.Data) {
				err = fmt.Errorf("client %d got a wrong result", i)
			}
			err = errors.Join(err, v.computeAndCheck(ctx, client.Program{Text: out + ".max()"}, length-1+i))
			return errors.Join(err, v.api.Remove(ctx, in), v.api.Remove(ctx, out))
		})
	}
	if err := all.Wait(); err != nil {
		return err
	}
	fmt.Printf("%d clients at once each stored a tensor, sorted it, read it back and deleted it: all right, in %.1f s\n", clients, time.Since(began).Seconds())
	return nil
}

// watched times a job with and without the requests of a dashboard's busiest view, which is the job's timeline.
func (v served) watched() error {
	ctx, t := context.Background(), timings{}
	program := client.Program{Text: fmt.Sprintf("random.normal(size=%d, seed=1).sum()", int64(v.size))}
	for run := range 2 * v.runs {
		watch := (run+run/2)%2 == 1 // they take turns to go first
		err := t.time(fmt.Sprint(watch), func() error {
			id, err := v.api.Submit(ctx, client.Request{Program: program})
			if err != nil {
				return err
			}
			running, end := context.WithCancel(ctx)
			var asking errgroup.Group
			if watch {
				asking.Go(func() error { return v.poll(running, t, "/jobs/"+id, "/jobs/"+id+"/timeline") })
			}
			_, err = v.api.Follow(ctx, id, func(client.Progress) {})
			end()
			return errors.Join(err, asking.Wait())
		})
		if err != nil {
			return err
		}
	}
	fmt.Printf("A job takes %.2f s, and %.2f s while a dashboard asks after it every second; each asking takes %.1f ms\n",
		t.median("false"), t.median("true"), 1e3*t.median("asking"))
	return nil
}

// poll requests some routes every second, until the context ends.
func (v served) poll(ctx context.Context, t timings, paths ...string) (err error) {
	for ok := true; ok && err == nil; ok = wire.Sleep(ctx, time.Second) {
		err = t.time("asking", func() (err error) {
			for _, path := range paths {
				err = errors.Join(err, v.get(path))
			}
			return err
		})
	}
	return err
}

func (v served) get(path string) error {
	request, err := http.NewRequest(http.MethodGet, v.URL+"/api/v1"+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+v.Token)
	response, err := v.api.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(io.Discard, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", path, response.Status)
	}
	return err
}
