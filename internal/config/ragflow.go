package config

import (
	"encoding"
	"fmt"

	"glovebox/internal/front/ragflow"
)

// RAGFlow is the section [ragflow].
type RAGFlow struct {
	Timeout Duration `toml:"timeout"`
	Memory  Size     `toml:"memory"`
}

// readOwnVariables honours the variables that RAGFlow's operators have already set.
func (r *RAGFlow) readOwnVariables(getenv func(string) string) error {
	for variable, setting := range map[string]encoding.TextUnmarshaler{"SANDBOX_TIMEOUT": &r.Timeout, "SANDBOX_MAX_MEMORY": &r.Memory} {
		if text := getenv(variable); text != "" {
			if err := setting.UnmarshalText([]byte(text)); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	return nil
}

func (r RAGFlow) check(limits Limits) error {
	switch {
	case r.Timeout.Duration > limits.MaxTimeout.Duration:
		return fmt.Errorf("ragflow.timeout (SANDBOX_TIMEOUT) is %s, which is above limits.max_timeout (%s)", r.Timeout, limits.MaxTimeout)
	case r.Memory > limits.MaxMemory:
		return fmt.Errorf("ragflow.memory (SANDBOX_MAX_MEMORY) is %s, which is above limits.max_memory (%s)", r.Memory, limits.MaxMemory)
	case r.Memory != 0 && r.Memory < mebibyte:
		return fmt.Errorf(`ragflow.memory (SANDBOX_MAX_MEMORY) is %d bytes: give a unit, as in "256m"`, int64(r.Memory))
	}
	return nil
}

func (r RAGFlow) options() ragflow.Options {
	return ragflow.Options{Timeout: r.Timeout.Duration, MemoryMB: r.Memory.MiB()}
}
