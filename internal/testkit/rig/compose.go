package rig

import (
	"os"

	"go.yaml.in/yaml/v3"
)

// Compose is what is needed of docker-compose.yml to run its commands as processes.
type Compose struct {
	Services map[string]struct {
		Command     []string
		Environment map[string]string
	}
	Configs map[string]struct{ Content string }
}

// ReadCompose reads a compose file.
func ReadCompose(path string) (c Compose, err error) {
	text, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(text, &c)
	}
	return c, err
}
