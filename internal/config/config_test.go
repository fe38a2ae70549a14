package config

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
	"glovebox/internal/server"
)

func parse(text string, variables ...string) (*Config, error) {
	return Parse("/etc/glovebox/config.toml", []byte(text), func(name string) string {
		for _, variable := range variables {
			if value, ok := strings.CutPrefix(variable, name+"="); ok {
				return value
			}
		}
		return ""
	})
}

func load(text string, variables ...string) (server.Options, error) {
	c, err := parse(text, variables...)
	if err != nil {
		return server.Options{}, err
	}
	return c.ServerOptions()
}

func mustLoad(t *testing.T, text string, variables ...string) server.Options {
	t.Helper()
	o, err := load(text, variables...)
	if err != nil {
		t.Fatal(err)
	}
	return o
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// This also fails when a package gains a limit that can't be configured.
func TestDefaultsAreEachPackagesOwn(t *testing.T) {
	o := mustLoad(t, "")
	equal(t, o.Engine.Limits, engine.DefaultLimits())
	equal(t, o.HTTP, httpkit.DefaultLimits())
	equal(t, o.Listeners, []server.Listener{{Address: "127.0.0.1:9385"}, {Address: "127.0.0.1:5300"}})
}

func TestTheEnvironmentBeatsTheFile(t *testing.T) {
	o := mustLoad(t, `
data_dir = "data"
cache_dir = "cache"
allow_hosts = ["file.example"]
[limits]
timeout = "1m30s"
memory = "1.5GiB"
code = 1000
cpus = 2
[storage]
url_lifetime = "2d"
tenant_quota = "1m"
[keys.big]
key_env = "BIG"
tenant_storage = "1g"
`, "BIG=b", "GLOVEBOX_CACHE_DIR=here", "GLOVEBOX_ALLOW_HOSTS=a.example, *.b.example", "GLOVEBOX_LIMITS_CPUS=0.5",
		"SANDBOX_TIMEOUT=1M30S", "SANDBOX_MAX_MEMORY=256m", "GLOVEBOX_PUBLIC_URL=https://box.example/x/")
	limits := o.Engine.Limits
	equal(t, []any{limits.Timeout, limits.MemoryMB, limits.CodeBytes, limits.CPUs}, []any{90 * time.Second, 1536, 1000, 0.5})
	equal(t, []string{o.Store.Dir, o.Toolchain.CacheDir, o.Store.PublicURL}, []string{"/etc/glovebox/data", "here", "https://box.example/x"})
	equal(t, o.Engine.AllowHosts, []string{"a.example", "*.b.example"})
	equal(t, []any{o.RAGFlow.Timeout, o.RAGFlow.MemoryMB, o.Store.URLLifetime}, []any{90 * time.Second, 256, 48 * time.Hour})
	equal(t, []int64{o.Store.Quota.TenantBytes, o.Store.KeyQuotas["big"].TenantBytes}, []int64{1 << 20, 1 << 30})
}

func TestNamingAnAddressAgainDoesNotWidenIt(t *testing.T) {
	c, err := parse("[[listen]]\naddress = 'a:1'\nroutes = ['dify']\n[[listen]]\naddress = 'b:1'", "GLOVEBOX_LISTEN=c:1")
	if err != nil {
		t.Fatal(err)
	}
	equal(t, c.listeners(), []Listen{{Address: "c:1"}})
	c.ListenOn([]string{"a:1", "d:1"})
	equal(t, c.listeners(), []Listen{{Address: "a:1", Routes: []string{"dify"}}, {Address: "d:1"}})
}

func TestKeys(t *testing.T) {
	const text = "[keys.none]\nkey_env = 'NONE'\ndatasources = []\n[keys.pinned]\nkey_env = 'GLOVEBOX_API_KEY'\nvariables = { rep = 3 }"
	keys := mustLoad(t, text, "NONE=n", "GLOVEBOX_API_KEY=p\n").Keys
	equal(t, keys, []httpkit.Key{
		{Name: "none", Secret: "n", Grant: httpkit.Grant{Datasources: []string{}}},
		{Name: "pinned", Secret: "p", Grant: httpkit.Grant{Variables: map[string]any{"rep": int64(3)}}},
	})
	equal(t, mustLoad(t, "", "GLOVEBOX_API_KEY=k").Keys, []httpkit.Key{{Name: "default", Secret: "k"}})
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range [][]string{
		{"config.toml:3: unknown setting limits.timout; did you mean limits.timeout?", "\n[limits]\ntimout = '1s'"},
		{"config.toml:1: unknown setting colour; docs/configuration.md lists them", "colour = 1"},
		{"did you mean policy or mcp.policy?", "[limits]\npolicy = 'strict'"},
		{"did you mean limits?", "[limts]\ntimeout = '1s'"},
		{"did you mean storage.s3?", "[s3]\nbucket = 'b'"},
		{"did you mean allow_hosts?", "allowed_hosts = []"},
		{"did you mean data_dir?", "data-dir = 'd'"},
		{"did you mean keys.Anna.key_env?", "[keys.Anna]\nkey_evn = 'K'"},
		{"did you mean listen.routes?", "[[listen]]\nroute = ['api']"},
		{"did you mean datasources.shop.url?", "[datasources.shop]\nuri = 'sqlite:x'"},
		{"config.toml:1", "policy = "},
		{"config.toml:2: limits.processes: expected an integer", "[limits]\nprocesses = 'many'"},
		{"not a duration", "[limits]\ntimeout = 30"},
		{"not a size", "[limits]\nmemory = 'lots'"},
		{"give a unit", "[limits]\nmemory = 512"},
		{"limits.processes must be more than zero", "[limits]\nprocesses = 0"},
		{"limits.queue must be more than zero", "[limits]\nqueue = -1"},
		{"above limits.max_timeout (10m)", "[limits]\ntimeout = '1h'"},
		{"use standard or strict", "policy = 'loose'"},
		{"log.format", "[log]\nformat = 'xml'"},
		{"empty list of routes", "[[listen]]\naddress = 'a:1'\nroutes = []"},
		{"KEY, which is not set", "[keys.a]\nkey_env = 'KEY'"},
		{"needs key_env", "[keys.a]"},
		{"same secret", "[keys.a]\nkey_env = 'KEY'\n[keys.b]\nkey_env = 'KEY'", "KEY=k"},
		{"callers without a key", "[keys.open]\nkey_env = 'KEY'", "KEY=k"},
		{`GLOVEBOX_LIMITS_QUEUE: "x" is not an integer`, "", "GLOVEBOX_LIMITS_QUEUE=x"},
		{"SANDBOX_TIMEOUT", "", "SANDBOX_TIMEOUT=soon"},
		{"SANDBOX_MAX_MEMORY", "", "SANDBOX_MAX_MEMORY=64g"},
		{"GLOVEBOX_PUBLIC_URL", "", "GLOVEBOX_PUBLIC_URL=box.example"},
	} {
		if _, err := load(c[1], c[2:]...); err == nil || !strings.Contains(err.Error(), c[0]) {
			t.Errorf("%q gave %v, want %q", c[1:], err, c[0])
		}
	}
}
