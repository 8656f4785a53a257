package rig

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
)

// Service is a running "submit serve".
type Service struct {
	URL       string `json:"url"`
	TokenFile string `json:"token_file"`
	// Token is the one that it made up, if it did.
	Token string `json:"-"`

	command *exec.Cmd
}

// Serve starts the embedded service on a free port, and returns when it is ready.
func (r Rig) Serve(args ...string) (*Service, error) {
	s := &Service{command: r.Command("submit", slices.Concat([]string{"serve", "--json", "--quiet", "--listen", "127.0.0.1:0"}, args)...)}
	s.command.Stderr = os.Stderr
	stdout, err := s.command.StdoutPipe()
	if err == nil {
		err = s.command.Start()
	}
	if err != nil {
		return nil, err
	}
	if err = json.NewDecoder(stdout).Decode(s); err == nil && s.TokenFile != "" {
		var token []byte
		token, err = os.ReadFile(s.TokenFile)
		s.Token = strings.TrimSpace(string(token))
	}
	if err != nil || s.URL == "" {
		return nil, errors.Join(fmt.Errorf("submit serve ended with status %d", s.End(syscall.SIGKILL)), err)
	}
	return s, nil
}

// End sends a signal, waits for the service to end, and returns its exit status.
func (s *Service) End(signal syscall.Signal) int {
	_, _ = s.command.Process.Signal(signal), s.command.Wait() // the status tells
	return s.command.ProcessState.ExitCode()
}

// Peak returns the most bytes that the running service has had resident.
func (s *Service) Peak() int64 { return PeakOf(s.command.Process.Pid) }
