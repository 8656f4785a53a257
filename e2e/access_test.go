package e2e

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"outcore/chunk"
	"outcore/internal/cluster/job"
	"outcore/internal/cluster/kv"
	"outcore/internal/cluster/wire"
	"outcore/internal/exec"
)

func TestTheTokenAndTLSGuardBothPorts(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t-token"
	p, source := newPlace(t), httptest.NewTLSServer(nil) // only for its certificate, which is for 127.0.0.1
	defer source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(p.path("cert"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}), 0o600))
	require.NoError(t, os.WriteFile(p.path("key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	require.NoError(t, os.WriteFile(p.path("token"), []byte("\ufeff"+secret+"\r\n"), 0o600))
	p, workers := p.with("OUTCORE_TLS_CA=cert", "OUTCORE_TOKEN="+secret).cluster(2, "--tls-cert", "cert", "--tls-key", "key")
	p.ok("run", "arange(10**7)", "-o", "@x")
	p.with("OUTCORE_TOKEN=").ok("run", "x[::-1]", "-o", "x.npy", "--token-file", "token")

	p.with("OUTCORE_TLS_CA=").fails(2, "certificate", "ls")
	for _, token := range []string{"", "wrong"} {
		for _, command := range [][]string{{"ls"}, {"run", "1"}, {"import", "x.npy", "@y"}, {"export", "@x", "y.npy"}, {"rm", "@x"}} {
			p.with("OUTCORE_TOKEN="+token).fails(2, "missing or wrong", command...)
		}
		for path, method := range map[string]string{"/v1/read": "POST", "/v1/blocks/0": "PUT", "/v1/verify/v/0": "GET", "/metrics": "GET"} {
			status, _ := get(t, source.Client(), method, workers[1].URL+path, token)
			require.Equal(t, http.StatusUnauthorized, status, path)
		}
	}
	status, _ := get(t, source.Client(), "GET", workers[1].URL+"/metrics", secret)
	require.Equal(t, http.StatusOK, status)

	inURL := p.with("OUTCORE_TOKEN=").worker("third", "--server", "tls://"+secret+"@"+workers[0].Server[len("tls://"):])
	require.NotContains(t, workers[0].Log()+workers[1].Log()+inURL.Log(), secret)
}

func TestListeningBeyondLoopbackNeedsAToken(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"0.0.0.0:4222", ":4222", "[::]:4222", "192.0.2.1:4222", "example.test:4222"} {
		require.ErrorContains(t, wire.Access{}.CheckListen(address), "OUTCORE_TOKEN")
		require.NoError(t, wire.Access{Token: "set"}.CheckListen(address))
	}
	require.NoError(t, wire.Access{}.CheckListen("[::1]:4222"))
}

func TestCredentialsFiles(t *testing.T) {
	t.Parallel()
	identity := func(create func() (nkeys.KeyPair, error)) (nkeys.KeyPair, string) {
		pair, err := create()
		require.NoError(t, err)
		public, err := pair.PublicKey()
		require.NoError(t, err)
		return pair, public
	}
	signed := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		require.NoError(t, err)
		return token
	}
	operator, operatorID := identity(nkeys.CreateOperator)
	account, accountID := identity(nkeys.CreateAccount)
	_, systemID := identity(nkeys.CreateAccount)
	user, userID := identity(nkeys.CreateUser)
	limits, accounts := jwt.NewAccountClaims(accountID), &server.MemAccResolver{}
	limits.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
	require.NoError(t, accounts.Store(accountID, signed(limits, operator)))
	require.NoError(t, accounts.Store(systemID, signed(jwt.NewAccountClaims(systemID), operator)))
	options := natsOptions(t, "")
	options.TrustedKeys, options.AccountResolver, options.SystemAccount = []string{operatorID}, accounts, systemID

	seed, err := user.Seed()
	require.NoError(t, err)
	file, err := jwt.FormatUserConfig(signed(jwt.NewUserClaims(userID), account), seed)
	require.NoError(t, err)
	p := newPlace(t).with("OUTCORE_SERVER=" + startNATS(t, options).ClientURL())
	require.NoError(t, os.WriteFile(p.path("user.creds"), file, 0o600))
	p.worker("worker", "--creds", "user.creds")
	require.Equal(t, "3", p.value("arange(3).sum()", "--creds", "user.creds"))
	p.fails(2, "missing or wrong", "ls")
}

func connect(t *testing.T, url string) *wire.Bus {
	bus, err := wire.Connect(url, wire.Access{})
	require.NoError(t, err)
	t.Cleanup(bus.Conn.Close)
	require.NoError(t, bus.Find(t.Context()))
	return bus
}

func TestAnotherProtocolVersionIsRefused(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(1)
	bus := connect(t, workers[0].Server)
	announce := func() {
		_, err := bus.Workers.Put(t.Context(), "future", wire.Worker{ID: "future", Protocol: job.Protocol + 1}, kv.Any)
		require.NoError(t, err)
	}
	announce()
	p.fails(2, "speaks protocol version", "run", "1")
	announce()
	_, err := p.Worker("second")
	require.ErrorContains(t, err, "speaks protocol version")
}

func TestMalformedMessagesAndJobsDoNotStopAWorker(t *testing.T) {
	t.Parallel()
	p, workers := newPlace(t).cluster(1)
	bus := connect(t, workers[0].Server)
	alive, err := bus.Alive(t.Context())
	require.NoError(t, err)
	running := p.report("run", "random.normal(size=10**12).sum()", "--detach").Job
	for _, message := range []string{
		"", "[", "null", `{"job":"../x","verb":"release"}`, `{"version":"../..","verb":"drop"}`,
		`{"job":"` + running + `","stage":-1,"epoch":9,"verb":"forget"}`, `{"job":"` + running + `","stage":0,"number":-5,"epoch":9}`,
	} {
		for _, subject := range []string{wire.SubjectTasks(alive[0].Instance), wire.SubjectCommands(alive[0].ID), wire.SubjectResults, wire.SubjectLocate, wire.SubjectWake} {
			require.NoError(t, bus.Conn.Publish(subject, []byte(message)))
		}
	}
	records, err := bus.Records(t.Context(), false)
	require.NoError(t, err)
	for id, spec := range map[string]job.Spec{
		"nobudget": {Program: "sort(arange(99))"}, "nooutput": {Program: "1", Budget: 1 << 24, Outputs: []job.Output{{}}},
		"badinput": {Program: "x", Budget: 1 << 24, Inputs: map[string]job.Input{"x": {Version: "../x", Layout: exec.Layout{DType: chunk.Int8}}}},
	} {
		require.NoError(t, job.NewRecords(records).Create(context.Background(), id, spec))
		bus.Tell(wire.SubjectWake, id)
		p.fails(2, "malformed", "wait", id)
	}
	_, err = records.Put(t.Context(), "job", "garbled", []byte("{"), kv.Absent)
	require.NoError(t, err)
	p.fails(1, "the job record garbled is damaged", "wait", "garbled")
	require.Equal(t, "3", p.value("arange(3).sum()"))
	p.ok("cancel", "garbled")
	p.ok("jobs")
}
