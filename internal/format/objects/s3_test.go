package objects

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"outcore/internal/testkit/fakes3"
)

var sample = func() []byte {
	data := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

// serve returns a server that holds the sample as a/x, and its prefix a.
func serve(t *testing.T) (*fakes3.Server, s3) {
	server := fakes3.Start(t)
	server.Use(t)
	server.Put("a/x", sample)
	return server, hurried(t)
}

func hurried(t *testing.T) s3 {
	c, err := newClient(fakes3.Bucket)
	require.NoError(t, err)
	c.patience.pause, c.patience.mostPause = time.Millisecond, time.Millisecond
	return s3{c, "a"}
}

// requireSample reads the sample in each way that there is.
func requireSample(t *testing.T, b Bucket) {
	t.Helper()
	whole, err := Get(t.Context(), b, "x", 1<<20)
	require.NoError(t, err)
	require.True(t, bytes.Equal(sample, whole))
	for _, first := range []int64{0, 1000, -1000} {
		object, err := Fetch(t.Context(), b, "x", first)
		require.NoError(t, err)
		require.EqualValues(t, len(sample), object.Size())
		for _, offset := range []int{900, len(sample) - 500} {
			part := make([]byte, 500)
			_, err = object.ReadAt(part, int64(offset))
			require.NoError(t, err)
			require.Equal(t, sample[offset:][:500], part)
		}
	}
}

// every applies a fault to the first request and to every nth after it.
func every(n int64, fault fakes3.Fault) fakes3.Fault {
	var count atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if (count.Add(1)-1)%n == 0 {
			fault(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	}
}

func slowDown(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	fakes3.Fail(w, http.StatusServiceUnavailable, "SlowDown")
}

// sendHalf sends the header and half the body of an answer.
func sendHalf(w http.ResponseWriter, r *http.Request, next http.Handler) {
	answer := httptest.NewRecorder()
	next.ServeHTTP(answer, r)
	for name, values := range answer.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.Code)
	_, _ = w.Write(answer.Body.Bytes()[:answer.Body.Len()/2])
	_ = http.NewResponseController(w).Flush()
}

func TestBothKindsOfBucketKeepTheContract(t *testing.T) {
	server, remote := serve(t)
	server.Delete("a/x")
	for _, b := range []Bucket{folder(t.TempDir()), remote} {
		for key, data := range map[string][]byte{"x": sample, "d/e/1": {1}, "d/2": {}, "d.x": {3}, "a b+%?#é": {4}} {
			require.NoError(t, b.Put(t.Context(), key, data))
			got, err := Get(t.Context(), b, key, 10)
			require.NoError(t, err)
			require.Equal(t, data[:min(len(data), 11)], got)
		}
		requireSample(t, b)
		_, err := b.Open(t.Context(), "absent")
		require.ErrorIs(t, err, fs.ErrNotExist)
		_, err = Get(t.Context(), b, "absent", 10)
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.NoError(t, b.RemoveEach(t.Context(), "d", "x", "absent"))
		names, err := b.List(t.Context(), "")
		require.NoError(t, err)
		require.Equal(t, []string{"a b+%?#é", "d.x"}, names)
	}
}

func TestAnObjectTakesOneRequest(t *testing.T) {
	server, b := serve(t)
	_, err := Get(t.Context(), b, "x", 1<<20)
	require.NoError(t, err)
	require.Equal(t, []string{"GET a/x"}, server.Requests())
}

func TestAServerThatIgnoresRangeGivesTheRightBytesOrAnError(t *testing.T) {
	server, b := serve(t)
	asks := func(other string) {
		server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			r.Header.Set("Range", other)
			r.Header.Del("If-Match")
			next.ServeHTTP(w, r)
		})
	}
	asks("")
	requireSample(t, b)

	server.Put("a/large", make([]byte, mostUnranged+100))
	large, err := b.Open(t.Context(), "large")
	require.NoError(t, err)
	_, err = large.ReadAt(make([]byte, 10), mostUnranged+50)
	require.ErrorIs(t, err, errRange)

	small, err := b.Open(t.Context(), "x")
	require.NoError(t, err)
	asks("bytes=50-99")
	_, err = small.ReadAt(make([]byte, 10), 20)
	require.ErrorIs(t, err, errRange)

	server.Put("a/x", bytes.Repeat([]byte{1}, len(sample)))
	for _, ignoring := range []bool{true, false} {
		if asks(""); !ignoring {
			server.Misbehave(nil)
		}
		_, err = small.ReadAt(make([]byte, 10), 20)
		require.ErrorIs(t, err, errChanged)
	}
}

func TestARequestThatStallsOrBreaksOffIsMadeAgain(t *testing.T) {
	for name, fault := range map[string]fakes3.Fault{
		"no header": func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		},
		"stalled body": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if sendHalf(w, r, next); r.Method != http.MethodHead {
				<-r.Context().Done()
			}
		},
		"broken body": func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			sendHalf(w, r, next)
			panic(http.ErrAbortHandler)
		},
	} {
		t.Run(name, func(t *testing.T) {
			server, b := serve(t)
			b.patience.silence = 30 * time.Millisecond
			server.Misbehave(every(2, fault))
			requireSample(t, b)
			server.Misbehave(every(2, fault))
			names, err := b.List(t.Context(), "")
			require.NoError(t, err)
			require.Equal(t, []string{"x"}, names)
			require.NoError(t, b.Put(t.Context(), "y", sample))
		})
	}
}

func TestSlowDownIsWaitedOut(t *testing.T) {
	server, b := serve(t)
	var left atomic.Int64
	left.Store(12)
	server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if left.Add(-1) >= 0 {
			next = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { slowDown(w, r, nil) })
		}
		next.ServeHTTP(w, r)
	})
	require.NoError(t, b.Put(t.Context(), "x", sample))
	server.Misbehave(every(2, slowDown))
	requireSample(t, b)
}

func TestPatienceEnds(t *testing.T) {
	server, b := serve(t)
	ctx, cancel := context.WithCancel(t.Context())
	server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		cancel()
		slowDown(w, r, next)
	})
	_, err := b.List(ctx, "")
	require.ErrorIs(t, err, context.Canceled)

	b.patience.total = time.Millisecond
	_, err = Get(t.Context(), b, "x", 10)
	require.ErrorContains(t, err, "gave up")
	require.ErrorContains(t, err, "SlowDown")

	server.Misbehave(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	b = hurried(t)
	b.patience.total, b.patience.unreached = time.Hour, time.Millisecond
	_, err = Get(t.Context(), b, "x", 10)
	require.ErrorContains(t, err, "gave up on "+strings.TrimPrefix(server.URL, "http://"))
}

func TestABucketIsFollowedToItsRegion(t *testing.T) {
	for status, code := range map[int]string{301: "PermanentRedirect", 307: "TemporaryRedirect", 400: "AuthorizationHeaderMalformed"} {
		server, _ := serve(t)
		server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if _, region := fakes3.Signer(r); region != "eu-north-1" {
				w.Header().Set("X-Amz-Bucket-Region", "eu-north-1")
				fakes3.Fail(w, status, code)
				return
			}
			next.ServeHTTP(w, r)
		})
		for _, region := range []string{"", "us-west-2"} {
			t.Setenv("AWS_REGION", region)
			t.Setenv("AWS_DEFAULT_REGION", "")
			b := hurried(t)
			_, err := b.Open(t.Context(), "x")
			require.NoError(t, err)
			server.Requests()
			require.NoError(t, b.Put(t.Context(), "x", sample))
			require.Len(t, server.Requests(), 1, "the region is remembered")
			require.NoError(t, hurried(t).Put(t.Context(), "y", sample))
			require.NoError(t, hurried(t).Remove(t.Context(), "y"))
			requireSample(t, hurried(t))
		}
	}
}

func TestADenialIsNotTakenForAnAbsence(t *testing.T) {
	server, b := serve(t)
	server.Misbehave(server.NoListing)
	requireSample(t, b)
	_, opening := b.Open(t.Context(), "absent")
	_, getting := Get(t.Context(), b, "absent", 10)
	_, listing := b.List(t.Context(), "")
	for _, err := range []error{opening, getting, listing} {
		require.ErrorIs(t, err, fs.ErrPermission)
		require.NotErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, "s3:ListBucket")
	}

	server.Misbehave(nil)
	other, err := At("s3://other/a")
	require.NoError(t, err)
	_, err = Get(t.Context(), other, "x", 10)
	require.ErrorContains(t, err, "NoSuchBucket")
	require.NotErrorIs(t, err, fs.ErrNotExist)
}

func TestFolderMarkersAreNotListed(t *testing.T) {
	server, b := serve(t)
	for _, key := range []string{"a/", "a/d/", "a/d_$folder$", "a/x/"} {
		server.Put(key, nil)
	}
	for key, want := range map[string][]string{"": {"d", "x"}, "d": nil} {
		names, err := b.List(t.Context(), key)
		require.NoError(t, err)
		require.Equal(t, want, names)
	}
	require.NoError(t, b.Remove(t.Context(), ""))
	require.Empty(t, server.Keys())
}

func TestAListingGoesOnWhereItFailed(t *testing.T) {
	server, b := serve(t)
	var want []string
	for i := range 2500 {
		want = append(want, fmt.Sprintf("%04d", i))
		server.Put("a/"+want[i]+[]string{"", "/0"}[i%2], nil)
	}
	server.Misbehave(every(2, slowDown))
	names, err := b.List(t.Context(), "")
	require.NoError(t, err)
	require.Equal(t, append(want, "x"), names)
}

func TestDeletesGoInBatches(t *testing.T) {
	server, b := serve(t)
	keys := []string{"c"}
	for i := range 1500 {
		keys = append(keys, fmt.Sprint(i, ".0"))
		server.Put(fmt.Sprint("a/", i, ".0"), nil)
		server.Put(fmt.Sprint("a/c/", i, "/0"), nil)
	}
	server.Put("a/cc", nil)
	require.NoError(t, b.RemoveEach(t.Context(), keys...))
	require.Equal(t, []string{"a/cc", "a/x"}, server.Keys())
	require.LessOrEqual(t, len(server.Requests()), 8)
}

func TestAFailureInsideABatchOfDeletesIsSeen(t *testing.T) {
	server, b := serve(t)
	batches := func(answer func(w http.ResponseWriter)) {
		server.Put("a/x", nil)
		server.Put("a/y", nil)
		var once atomic.Bool
		server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost && !once.Swap(true) {
				answer(w)
			} else {
				next.ServeHTTP(w, r)
			}
		})
	}
	failsOne := func(code string) func(http.ResponseWriter) {
		return func(w http.ResponseWriter) {
			server.Delete("a/x")
			_, _ = fmt.Fprintf(w, "<DeleteResult><Error><Key>a/y</Key><Code>%s</Code></Error></DeleteResult>", code)
		}
	}
	for _, answer := range []func(http.ResponseWriter){
		failsOne("InternalError"), func(w http.ResponseWriter) { fakes3.Fail(w, http.StatusNotImplemented, "NotImplemented") },
	} {
		batches(answer)
		require.NoError(t, b.RemoveEach(t.Context(), "x", "y"))
		require.Empty(t, server.Keys())
	}
	batches(failsOne("AccessDenied"))
	require.ErrorContains(t, b.RemoveEach(t.Context(), "x", "y"), "s3:DeleteObject")
}

func TestProfiles(t *testing.T) {
	const keys = "aws_access_key_id = mine\naws_secret_access_key = hush\n"
	for name, c := range map[string]struct{ profile, credentials, config, variable, signer, refusal string }{
		"none":             {},
		"only a region":    {config: "[default]\nregion = eu-west-1\n"},
		"another's only":   {credentials: "[work]\n" + keys},
		"default":          {credentials: "[default]\n" + keys, signer: "mine"},
		"named":            {profile: "work", config: "[profile work]\n" + keys, signer: "mine"},
		"no files":         {profile: "work", refusal: `"work": it is in neither`},
		"missing":          {profile: "play", credentials: "[work]\n" + keys, refusal: `"play": it is in neither`},
		"without keys":     {profile: "work", config: "[profile work]\nregion = eu-west-1\n", refusal: "gives no key"},
		"half":             {credentials: "[default]\naws_access_key_id = mine\n", refusal: "must both be set"},
		"garbled":          {credentials: "[default]\nhush\n", refusal: "has a line"},
		"a role":           {config: "[default]\nrole_arn = arn:aws:iam::1:role/r\n", refusal: "assumes a role"},
		"a failed process": {config: "[default]\ncredential_process = false now\n", refusal: "exit status 1"},
		"half a variable":  {variable: "mine", refusal: "AWS_SECRET_ACCESS_KEY is not"},
	} {
		t.Run(name, func(t *testing.T) {
			server, _ := serve(t)
			home := t.TempDir()
			for variable, text := range map[string]string{"AWS_SHARED_CREDENTIALS_FILE": c.credentials, "AWS_CONFIG_FILE": c.config} {
				if t.Setenv(variable, filepath.Join(home, variable)); text != "" {
					require.NoError(t, os.WriteFile(os.Getenv(variable), []byte(text), 0o600))
				}
			}
			for variable, value := range map[string]string{
				"AWS_PROFILE": c.profile, "AWS_ACCESS_KEY_ID": c.variable, "AWS_SECRET_ACCESS_KEY": "", "AWS_ACCESS_KEY": "", "AWS_SECRET_KEY": "",
			} {
				t.Setenv(variable, value)
			}
			server.Misbehave(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if key, _ := fakes3.Signer(r); key != c.signer {
					fakes3.Fail(w, http.StatusForbidden, "InvalidAccessKeyId")
					return
				}
				next.ServeHTTP(w, r)
			})
			b, err := At("s3://bucket/a")
			if c.refusal != "" {
				require.ErrorContains(t, err, c.refusal)
				require.NotContains(t, err.Error(), "hush")
				require.Empty(t, server.Requests())
				return
			}
			require.NoError(t, err)
			requireSample(t, b)
		})
	}
}
