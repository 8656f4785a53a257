package cli

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"outcore/internal/base/fault"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{"512MiB": 512 << 20, "2GB": 2e9, "1g": 1 << 30, " 1.5K ": 1536, "7": 7} {
		size, err := ParseSize("--memory", text)
		require.NoError(t, err)
		require.Equal(t, want, size, text)
	}
	for _, text := range []string{"", "0", "-1g", "1,5g", "lots", "9EiB"} {
		_, err := ParseSize("--memory", text)
		require.ErrorContains(t, err, "--memory", text)
	}
}

func resolve(t *testing.T, args ...string) (*Flags, error) {
	flags, command := &Flags{}, &cobra.Command{}
	flags.Register(command)
	require.NoError(t, command.ParseFlags(args))
	return flags, flags.Resolve(command.Flags())
}

func TestAFlagGoesBeforeItsVariable(t *testing.T) {
	token := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(token, []byte("from the file\n"), 0o600))
	t.Setenv("OUTCORE_MEMORY", "1g")
	t.Setenv("OUTCORE_STORE", "relative")
	t.Setenv("OUTCORE_TOKEN", "from the variable")
	flags, err := resolve(t, "--memory", "2g", "--token-file", token)
	require.NoError(t, err)
	require.EqualValues(t, 2<<30, flags.Memory)
	require.Equal(t, "from the file", flags.Access.Token)
	require.True(t, filepath.IsAbs(flags.Store) && filepath.Base(flags.Store) == "relative", flags.Store)
	for _, flag := range []string{"--threads=0", "--device=tpu", "--store=", "--memory=much", "--token-file=" + token + ".absent"} {
		_, err := resolve(t, flag)
		require.True(t, fault.IsRefusal(err), flag)
	}
}

func TestExitStatus(t *testing.T) {
	status := func(action func() error, args ...string) int {
		command := &cobra.Command{Use: "test", RunE: func(*cobra.Command, []string) error { return action() }}
		command.SetArgs(append([]string{}, args...))
		return Main(command, func(err error) { require.Error(t, err) })
	}
	require.Equal(t, 0, status(func() error { return nil }))
	require.Equal(t, 1, status(func() error { return errors.New("failed") }))
	require.Equal(t, 1, status(func() error { panic("oops") }))
	require.Equal(t, 2, status(func() error { return fault.Refusef("refused") }))
	require.Equal(t, 2, status(func() error { return nil }, "--unknown"))
}

func TestReadText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "program")
	for _, contents := range []string{"x+1", "\xef\xbb\xbfx+1", "\xff\xfex\x00+\x001\x00"} {
		require.NoError(t, os.WriteFile(path, []byte(contents), 0o666))
		text, err := ReadText(path, 3)
		require.NoError(t, err)
		require.Equal(t, "x+1", string(text))
		_, err = ReadText(path, 2)
		require.ErrorContains(t, err, "longer than the limit")
	}
}
