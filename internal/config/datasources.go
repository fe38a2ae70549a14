package config

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"glovebox/internal/datasource"
	"glovebox/internal/ingest"
)

// Datasource is one [datasources.NAME]. datasource.Source explains the fields.
type Datasource struct {
	URL    string   `toml:"url"`
	URLEnv string   `toml:"url_env"`
	Files  []string `toml:"files"`

	Description           string            `toml:"description"`
	Descriptions          map[string]string `toml:"descriptions"`
	Relations             map[string]string `toml:"relations"`
	TimeZone              string            `toml:"time_zone"`
	AcceptPrivilegedLogin bool              `toml:"accept_privileged_login"`

	Freshness *Duration `toml:"freshness"`
	Timeout   Duration  `toml:"timeout"`
	MaxRows   int64     `toml:"max_rows"`
	MaxSize   Size      `toml:"max_size"`

	Sheet     string `toml:"sheet"`
	HeaderRow *int   `toml:"header_row"`
	Encoding  string `toml:"encoding"`
	Separator string `toml:"separator"`
	Decimal   string `toml:"decimal"`
	DayFirst  *bool  `toml:"dayfirst"`
	YearFirst *bool  `toml:"yearfirst"`
	Century   *int   `toml:"century"`
	Swapped   *bool  `toml:"swapped"`
	Multiline *bool  `toml:"multiline"`
	Totals    string `toml:"totals"`
	Locale    string `toml:"locale"`
}

// Role is one [roles.NAME].
type Role struct {
	Allow []string  `toml:"allow"`
	Deny  []string  `toml:"deny"`
	Rows  []RowRule `toml:"rows"`
	// Unfiltered are tables that rules on other tables don't reach.
	Unfiltered []string `toml:"unfiltered"`
	// Logins maps a datasource to the environment variable that holds a URL.
	Logins map[string]string `toml:"logins"`
}

// RowRule is one [[roles.NAME.rows]].
type RowRule struct {
	Column   string `toml:"column"`
	Op       string `toml:"op"`
	Variable string `toml:"variable"`
	Value    any    `toml:"value"`
}

// AddDatasource takes NAME=URL or NAME=FILE from the command line, and returns
// the name. If the file describes that datasource, only its location changes.
func (c *Config) AddDatasource(flag string) (string, error) {
	name, location, ok := strings.Cut(flag, "=")
	if !ok || location == "" {
		return "", fmt.Errorf("write a datasource as NAME=URL, such as shop=sqlite:shop.db, not %.20q", name)
	}
	d := c.Datasources[name]
	d.URL, d.URLEnv, d.Files = location, "", nil
	if path, isSQLite := datasource.SQLitePath(location); isSQLite || !strings.Contains(location, "://") {
		if !isSQLite {
			path = location
		}
		path, err := filepath.Abs(ExpandHome(path))
		if err != nil {
			return "", err
		}
		if d.URL = "sqlite:" + path; !isSQLite && !slices.Contains([]string{".db", ".sqlite", ".sqlite3"}, filepath.Ext(path)) {
			d.URL, d.Files = "", []string{path}
		}
	}
	if c.Datasources == nil {
		c.Datasources = map[string]Datasource{}
	}
	c.Datasources[name] = d
	return name, nil
}

// ExpandHome does for ~ what a shell would, since MCP hosts start servers without one.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

// DatasourceOptions is apart from Options, so that a command that uses no
// datasource doesn't need their secrets.
func (c *Config) DatasourceOptions() (o datasource.Options, err error) {
	o = datasource.Options{Sources: map[string]datasource.Source{}, Roles: map[string]datasource.Role{}}
	for name, d := range c.Datasources {
		if o.Sources[name], err = c.source("datasources."+name, d); err != nil {
			return o, err
		}
	}
	for name, r := range c.Roles {
		role := datasource.Role{Allow: r.Allow, Deny: r.Deny, Unfiltered: r.Unfiltered, Logins: map[string]string{}}
		for _, rule := range r.Rows {
			role.Rows = append(role.Rows, datasource.RowRule(rule))
		}
		for source, variable := range r.Logins {
			if role.Logins[source], err = c.secretURL("roles."+name+".logins."+source, variable); err != nil {
				return o, err
			}
		}
		o.Roles[name] = role
	}
	return o, nil
}

func (c *Config) secretURL(setting, variable string) (string, error) {
	if strings.Contains(variable, "://") { // an error from Secret would print its password
		return "", fmt.Errorf("%s must be the name of an environment variable that holds the URL", setting)
	}
	return c.Secret(setting, variable)
}

func (c *Config) source(section string, d Datasource) (s datasource.Source, err error) {
	s = datasource.Source{
		URL: d.URL, Description: d.Description, Descriptions: d.Descriptions, AcceptPrivilegedLogin: d.AcceptPrivilegedLogin,
		Relations: d.Relations, TimeZone: d.TimeZone,
		FileOptions: ingest.Options{
			Sheet: d.Sheet, HeaderRow: d.HeaderRow, Encoding: d.Encoding, Separator: d.Separator, Decimal: d.Decimal, DayFirst: d.DayFirst,
			YearFirst: d.YearFirst, Century: d.Century, Swapped: d.Swapped, Multiline: d.Multiline, Totals: d.Totals,
			Locale: cmp.Or(d.Locale, c.Files.Locale),
		},
		Limits: datasource.Limits{Timeout: d.Timeout.Duration, MaxRows: d.MaxRows, MaxMB: int64(d.MaxSize.MiB())},
	}
	if d.Freshness != nil {
		s.Freshness = max(d.Freshness.Duration, 1) // zero there is the default
	}
	if path, ok := datasource.SQLitePath(d.URL); ok {
		s.URL = "sqlite:" + c.Path(ExpandHome(path))
	}
	for _, path := range d.Files {
		s.Files = append(s.Files, c.Path(ExpandHome(path)))
	}
	switch {
	case d.URLEnv == "":
	case d.URL != "":
		err = fmt.Errorf("%s has both url and url_env", section)
	default:
		s.URL, err = c.secretURL(section+".url_env", d.URLEnv)
	}
	return s, err
}
