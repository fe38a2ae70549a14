package toolchain

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// indexSettings say how the user reaches Python packages. uv reads none of
// pip's settings, though most users behind a mirror have only those. Where both
// tools have a setting, uv's wins.
type indexSettings struct {
	pip     map[string]string // by option name, such as index-url
	uvIndex string
}

func readIndexSettings() indexSettings {
	return indexSettings{pip: readPipSettings(), uvIndex: readUVIndex()}
}

// indexes returns the simple indexes to try, in order.
func (s indexSettings) indexes() []string {
	if s.noIndex() {
		return nil
	}
	return append([]string{cmp.Or(s.uvIndex, s.pip["index-url"], "https://pypi.org/simple")}, strings.Fields(s.pip["extra-index-url"])...)
}

func (s indexSettings) noIndex() bool {
	return s.uvIndex == "" && slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(s.pip["no-index"]))
}

// findLinks leaves out folders that don't exist: pip skips them, but uv stops.
func (s indexSettings) findLinks() []string {
	links := strings.Split(os.Getenv("UV_FIND_LINKS"), ",")
	if links[0] == "" {
		links = strings.Fields(s.pip["find-links"])
	}
	var usable []string
	for _, link := range links {
		if isWeb(link) {
			usable = append(usable, link)
		} else if dir, err := filepath.Abs(strings.TrimPrefix(link, "file://")); err == nil && exists(dir) {
			usable = append(usable, dir)
		}
	}
	return usable
}

func (s indexSettings) certificates() string {
	return cmp.Or(os.Getenv("SSL_CERT_FILE"), s.pip["cert"], os.Getenv("REQUESTS_CA_BUNDLE"))
}

// uvEnv restates pip's settings in uv's terms. They travel in the environment,
// since a URL may hold a password and other users can read arguments.
func (s indexSettings) uvEnv() []string {
	var env []string
	inherit := func(variable, value string) {
		if value != "" && os.Getenv(variable) == "" {
			env = append(env, variable+"="+value)
		}
	}
	list := func(option string) string { return strings.Join(strings.Fields(s.pip[option]), " ") }
	if s.uvIndex == "" {
		inherit("UV_DEFAULT_INDEX", s.pip["index-url"])
		inherit("UV_EXTRA_INDEX_URL", list("extra-index-url"))
	}
	inherit("UV_FIND_LINKS", strings.Join(s.findLinks(), ","))
	inherit("UV_INSECURE_HOST", list("trusted-host"))
	inherit("SSL_CERT_FILE", s.certificates())
	inherit("SSL_CLIENT_CERT", s.pip["client-cert"])
	inherit("HTTPS_PROXY", s.pip["proxy"])
	inherit("HTTP_PROXY", s.pip["proxy"])
	seconds, _, _ := strings.Cut(cmp.Or(s.pip["timeout"], s.pip["default-timeout"]), ".")
	inherit("UV_HTTP_TIMEOUT", seconds)
	return env
}

// readPipSettings merges pip's files and variables in pip's own order.
func readPipSettings() map[string]string {
	home, _ := os.UserHomeDir()
	config, _ := os.UserConfigDir()
	files := []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf"}
	switch chosen := os.Getenv("PIP_CONFIG_FILE"); {
	case chosen == os.DevNull:
		files = nil
	case chosen != "" && exists(chosen):
		files = append(files, chosen)
	case home != "":
		files = append(files, filepath.Join(home, ".pip", "pip.conf"), filepath.Join(config, "pip", "pip.conf"))
	}
	settings := map[string]string{}
	for _, section := range []string{"global", "install"} {
		for _, file := range files {
			if text, err := os.ReadFile(file); err == nil {
				readSection(string(text), section, settings)
			}
		}
	}
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PIP_") && value != "" {
			settings[canonical(name[len("PIP_"):])] = value
		}
	}
	return settings
}

// readSection reads one section of an INI file, in which an indented line
// continues the value above it.
func readSection(text, section string, into map[string]string) {
	var inside bool
	var option string
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch split := strings.IndexAny(trimmed, "=:"); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case trimmed[0] == '[':
			inside, option = trimmed == "["+section+"]", ""
		case !inside:
		case option != "" && (line[0] == ' ' || line[0] == '\t'):
			into[option] = strings.TrimSpace(into[option] + " " + trimmed)
		case split > 0:
			option = canonical(strings.TrimSpace(trimmed[:split]))
			into[option] = strings.TrimSpace(trimmed[split+1:])
		}
	}
}

// readUVIndex returns the default index that the user has given uv, or "".
func readUVIndex() string {
	if index := cmp.Or(os.Getenv("UV_DEFAULT_INDEX"), os.Getenv("UV_INDEX_URL")); index != "" {
		return index
	}
	config, _ := os.UserConfigDir()
	for _, file := range []string{os.Getenv("UV_CONFIG_FILE"), filepath.Join(config, "uv", "uv.toml"), "/etc/uv/uv.toml"} {
		var settings struct {
			IndexURL string `toml:"index-url"`
			Index    []struct {
				URL     string
				Default bool
			}
			Pip struct {
				IndexURL string `toml:"index-url"`
			}
		}
		if text, err := os.ReadFile(file); err != nil || toml.Unmarshal(text, &settings) != nil {
			continue // uv itself reports a file that it can't read
		}
		for _, index := range settings.Index {
			if index.Default {
				return index.URL
			}
		}
		if index := cmp.Or(settings.Pip.IndexURL, settings.IndexURL); index != "" {
			return index
		}
	}
	return ""
}
