package client

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Request is a program and where its results go.
type Request struct {
	Program
	// Outputs has "@NAME", or a path on the server, for each of some assigned names. The empty name is the program's last
	// value. With no outputs, the job's Results show that value, in brief.
	Outputs map[string]string `json:"outputs,omitempty"`
	// Chunk is the shape of the blocks of stored outputs.
	Chunk []int64 `json:"chunk,omitempty"`
	// Key is an idempotency key: a request that repeats it gives the same job.
	Key string `json:"-"`
}

// State is how far a job has come.
type State string

// The states of a job.
const (
	Running     State = "running"
	Committing  State = "committing"  // its results are on disk, and only their names are missing
	Interrupted State = "interrupted" // it can be resumed
	Computed    State = "computed"    // the submit command that started it has yet to fetch its results
	Done        State = "done"
	Failed      State = "failed"
	Cancelled   State = "cancelled"
)

// Job is a job's status.
type Job struct {
	ID       string    `json:"job"`
	State    State     `json:"state"`
	Program  string    `json:"program"`
	Created  time.Time `json:"created"`
	Updated  time.Time `json:"updated"`
	Progress Progress  `json:"progress"`
	Stages   []Stage   `json:"stages"`
	Results  []Result  `json:"results"`
	Warnings []string  `json:"warnings"`
	// Failure is why it failed, if it did. Jobs leaves it out.
	Failure *Error `json:"failure"`
}

// Progress is where a running job is.
type Progress struct {
	// Stage counts from 1, and Name is its name.
	Stage  int    `json:"stage"`
	Stages int    `json:"stages"`
	Name   string `json:"name"`
	// Fraction is of the whole job. SecondsLeft is 0 until it can be estimated.
	Fraction    float64 `json:"fraction"`
	SecondsLeft float64 `json:"seconds_left"`
}

// Stage is what one stage of a job has done.
type Stage struct {
	Name         string  `json:"name"`
	Seconds      float64 `json:"seconds"`
	Tasks        int64   `json:"tasks"`
	Retries      int64   `json:"retries"`
	BytesRead    int64   `json:"bytes_read"`
	BytesWritten int64   `json:"bytes_written"`
	BytesSpilled int64   `json:"bytes_spilled"`
}

// Result is an output, or a value that a job with no outputs reports.
type Result struct {
	Name        string  `json:"name"`
	Destination string  `json:"destination"`
	DType       string  `json:"dtype"`
	Shape       []int64 `json:"shape"`
	// Text is a reported value as NumPy prints it, and Values all its elements in nested lists, if they are few.
	Text   string          `json:"text"`
	Values json.RawMessage `json:"values"`
}

// Submit starts a job, and returns its ID. The job goes on whatever becomes of the client.
func (c *Client) Submit(ctx context.Context, request Request) (id string, err error) {
	j, err := c.submit(ctx, request, "")
	if err != nil {
		return "", err
	}
	return j.ID, nil
}

const longWait = "?wait=30s"

func (c *Client) submit(ctx context.Context, request Request, query string) (*Job, error) {
	header := http.Header{"Idempotency-Key": {cmp.Or(request.Key, rand.Text())}}     // so that trying again is safe
	return decode[*Job](c.ask(ctx, http.MethodPost, "/jobs"+query, header, request)) //nolint:bodyclose // decode closes it
}

// Run is Submit and then Wait.
func (c *Client) Run(ctx context.Context, request Request) (*Job, error) {
	j, err := c.submit(ctx, request, longWait)
	if err != nil {
		return nil, err
	} else if !j.running() {
		return j, j.outcome()
	}
	ended, err := c.Wait(ctx, j.ID)
	if ended == nil {
		return j, err
	} else if ended.Warnings == nil {
		ended.Warnings = j.Warnings
	}
	return ended, err
}

func (j *Job) running() bool { return j.State == Running || j.State == Committing }

func (j *Job) outcome() error {
	if j.Failure != nil {
		return j.Failure
	} else if j.State != Done {
		return fmt.Errorf("job %s is %s", j.ID, j.State)
	}
	return nil
}

func jobPath(id string) string { return "/jobs/" + url.PathEscape(id) }

// Wait returns a job once it has stopped running, with an error too unless it is done.
func (c *Client) Wait(ctx context.Context, id string) (*Job, error) {
	for {
		j, err := call[*Job](ctx, c, http.MethodGet, jobPath(id)+longWait, nil)
		if err != nil {
			return nil, err
		} else if !j.running() {
			return j, j.outcome()
		}
	}
}

// Follow is Wait, and calls a function with the job's progress meanwhile.
func (c *Client) Follow(ctx context.Context, id string, report func(Progress)) (*Job, error) {
	response, err := c.ask(ctx, http.MethodGet, jobPath(id)+"/events", nil, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	for events := bufio.NewReader(response.Body); ; {
		var progress Progress
		name, data, err := nextEvent(events)
		if errors.Is(err, io.EOF) {
			return c.Wait(ctx, id)
		} else if err != nil {
			return nil, err
		} else if name == "progress" && json.Unmarshal(data, &progress) == nil {
			report(progress)
		}
	}
}

// nextEvent reads a server-sent event, whose data is on one line.
func nextEvent(events *bufio.Reader) (name string, data []byte, err error) {
	for {
		line, err := events.ReadString('\n')
		if err != nil {
			return "", nil, err
		}
		switch field, value, _ := strings.Cut(strings.TrimSpace(line), ": "); field {
		case "event":
			name = value
		case "data":
			return name, []byte(value), nil
		}
	}
}

// Status describes a job as it is now.
func (c *Client) Status(ctx context.Context, id string) (*Job, error) {
	return call[*Job](ctx, c, http.MethodGet, jobPath(id), nil)
}

// Jobs lists the unfinished jobs and the latest others, oldest first.
func (c *Client) Jobs(ctx context.Context) ([]Job, error) {
	list, err := call[struct{ Jobs []Job }](ctx, c, http.MethodGet, "/jobs", nil)
	return list.Jobs, err
}

// Cancel ends a job and frees its disk.
func (c *Client) Cancel(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, jobPath(id)+"/cancel", nil)
	return err
}

// Resume goes on with an interrupted job.
func (c *Client) Resume(ctx context.Context, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, jobPath(id)+"/resume", nil)
	return err
}
