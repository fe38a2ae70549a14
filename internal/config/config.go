// Package config turns a file, the environment and flags into each package's
// own options. Flags beat the environment, which beats the file.
//
// Every plain setting is also a variable: limits.timeout is GLOVEBOX_LIMITS_TIMEOUT.
// docs/configuration.md lists them all, and a test keeps it so.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Config is all that an operator can set.
type Config struct {
	CacheDir   string   `toml:"cache_dir"`
	DataDir    string   `toml:"data_dir"`
	Python     string   `toml:"python"`
	Node       string   `toml:"node"`
	PublicURL  string   `toml:"public_url"`
	AllowHosts []string `toml:"allow_hosts"`
	Policy     string   `toml:"policy"`
	Cgroups    string   `toml:"cgroups"`
	PoolSize   int      `toml:"pool_size"`
	PreloadMB  int      `toml:"preload_mb"`

	Listen []Listen       `toml:"listen"`
	Keys   map[string]Key `toml:"keys"`

	Datasources map[string]Datasource `toml:"datasources"`
	Roles       map[string]Role       `toml:"roles"`

	Limits   Limits   `toml:"limits"`
	Storage  Storage  `toml:"storage"`
	Files    Files    `toml:"files"`
	Packages Packages `toml:"packages"`
	LLM      LLM      `toml:"llm"`
	Reports  Reports  `toml:"reports"`
	RAGFlow  RAGFlow  `toml:"ragflow"`
	MCP      MCP      `toml:"mcp"`
	Log      Log      `toml:"log"`
	Shutdown Shutdown `toml:"shutdown"`
	Cluster  Cluster  `toml:"cluster"`

	LibreChat LibreChat `toml:"librechat"`

	dir       string // the directory of the file
	getenv    func(string) string
	addresses []string // listeners named by a flag or the environment
	// strayVariables begin with GLOVEBOX_, and resemble no setting.
	strayVariables []string
}

// Default returns the settings that hold until the operator says otherwise.
func Default() *Config {
	return &Config{
		Policy: "standard", Cgroups: "auto", PoolSize: 8, PreloadMB: 1024,
		Limits:   defaultLimits(),
		Storage:  defaultStorage(),
		Reports:  defaultReports(),
		Packages: Packages{Defaults: true},
		LLM:      defaultLLM(),
		MCP:      MCP{Policy: "strict"},
		Log:      Log{Level: "info", Format: "auto"},
		Shutdown: defaultShutdown(),
		Cluster:  Cluster{Listen: "0.0.0.0:9386"},

		LibreChat: LibreChat{Issuer: "librechat", Audience: "codeapi"},
	}
}

// Load reads the file at path, then the environment. Without a path it tries
// GLOVEBOX_CONFIG, then glovebox/config.toml in the user's configuration directory.
func Load(path string) (*Config, error) {
	if path == "" {
		path = os.Getenv("GLOVEBOX_CONFIG")
	}
	if path == "" {
		path = userFile()
	}
	var text []byte
	if path != "" {
		var err error
		if text, err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("can't read the configuration: %w", err)
		}
	}
	c, err := Parse(path, text, os.Getenv)
	if err != nil {
		return nil, err
	}
	return c, c.checkVariables(os.Environ())
}

func userFile() string {
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	path := filepath.Join(dir, "glovebox", "config.toml")
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// Parse is Load for the text of a file at path, and an environment of one's own.
func Parse(path string, text []byte, getenv func(string) string) (*Config, error) {
	c := Default()
	c.dir, c.getenv = filepath.Dir(path), getenv
	decoder := toml.NewDecoder(bytes.NewReader(bytes.TrimPrefix(text, []byte("\ufeff"))))
	if err := decoder.DisallowUnknownFields().Decode(c); err != nil {
		return nil, explain(path, err)
	}
	// This comes first, because a path in a variable is relative to the current directory.
	c.CacheDir, c.DataDir = c.Path(c.CacheDir), c.Path(c.DataDir)
	if err := c.readEnvironment(); err != nil {
		return nil, err
	}
	return c, nil
}

// Path resolves a path from the file against the file's own directory.
func (c *Config) Path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.dir, path)
}

// Secret returns the variable that a setting names, which must be set.
func (c *Config) Secret(setting, variable string) (string, error) {
	secret := strings.TrimSpace(c.getenv(variable))
	if secret == "" {
		return "", fmt.Errorf("%s names the environment variable %s, which is not set", setting, variable)
	}
	return secret, nil
}

var typeNames = map[string]string{
	"int": "an integer", "float64": "a number", "bool": "true or false", "string": "text in quotes", "[]string": "a list of texts",
}

// explain gives positions and no lines of the file, which may hold a password.
func explain(path string, err error) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var each []error
		for _, key := range unknown.Errors {
			line, _ := key.Position()
			each = append(each, fmt.Errorf("%s:%d: unknown setting %s%s", path, line, strings.Join(key.Key(), "."), suggestKey(key.Key())))
		}
		return errors.Join(each...)
	}
	message := strings.TrimPrefix(err.Error(), "toml: ")
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		// The decoder speaks of Go's types.
		if _, goType, ok := strings.Cut(message, " of type "); ok {
			message = "expected " + cmp.Or(typeNames[goType], "another kind of value")
		}
		if key := strings.Join(bad.Key(), "."); key != "" {
			message = key + ": " + message
		}
		return fmt.Errorf("%s:%d: %s", path, line, message)
	}
	return fmt.Errorf("%s: %s", path, message)
}
