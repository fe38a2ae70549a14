package config

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"glovebox/internal/httpkit"
	"glovebox/internal/server"
)

// environmentKey is the name of the key in GLOVEBOX_API_KEY.
const environmentKey = "default"

// defaultAddresses are the ports that RAGFlow's and AskTable's clients expect.
var defaultAddresses = []string{"127.0.0.1:9385", "127.0.0.1:5300"}

// Listen is one [[listen]]. server.Listener explains the fields.
type Listen struct {
	Address string   `toml:"address"`
	Routes  []string `toml:"routes"`
	Open    bool     `toml:"open"`
	Hosts   []string `toml:"hosts"`
}

// Key is one [keys.NAME].
type Key struct {
	KeyEnv        string         `toml:"key_env"`
	Datasources   []string       `toml:"datasources"`
	Role          string         `toml:"role"`
	Variables     map[string]any `toml:"variables"`
	Storage       *Size          `toml:"storage"`
	TenantStorage *Size          `toml:"tenant_storage"`
}

// ListenOn replaces the addresses, if any are given. One that the file also has
// keeps its settings, so that naming it again can't widen it.
func (c *Config) ListenOn(addresses []string) {
	if len(addresses) > 0 {
		c.addresses = addresses
	}
}

func (c *Config) listeners() []Listen {
	addresses := c.addresses
	if addresses == nil && len(c.Listen) > 0 {
		return c.Listen
	} else if addresses == nil {
		addresses = defaultAddresses
	}
	listeners := make([]Listen, len(addresses))
	for i, address := range addresses {
		listeners[i] = Listen{Address: address}
		if at := slices.IndexFunc(c.Listen, func(l Listen) bool { return l.Address == address }); at >= 0 {
			listeners[i] = c.Listen[at]
		}
	}
	return listeners
}

// ServerOptions is Options with what only a server needs: listeners, and the secrets of keys and replicas.
func (c *Config) ServerOptions() (server.Options, error) {
	o, err := c.Options()
	if err != nil {
		return o, err
	}
	for _, l := range c.listeners() {
		if l.Routes != nil && len(l.Routes) == 0 {
			return o, fmt.Errorf("the listener on %s has an empty list of routes: name some, or leave the list out for all", l.Address)
		}
		o.Listeners = append(o.Listeners, server.Listener(l))
	}
	o.Engine.Warm = true
	o.Drain, o.Cluster = c.Shutdown.drain(), c.Cluster.options(c.getenv)
	if o.Datasources, err = c.DatasourceOptions(); err != nil {
		return o, err
	}
	if o.LibreChat, err = c.LibreChat.tokens(); err != nil {
		return o, err
	}
	o.Keys, err = c.keys()
	return o, err
}

func (c *Config) keys() ([]httpkit.Key, error) {
	var keys []httpkit.Key
	for _, name := range slices.Sorted(maps.Keys(c.Keys)) {
		key := c.Keys[name]
		switch {
		case name == "" || name == httpkit.LocalOwner || name == httpkit.OpenOwner:
			return nil, fmt.Errorf("keys.%s: that name is kept for callers without a key; choose another", name)
		case key.KeyEnv == "":
			return nil, fmt.Errorf("keys.%s needs key_env, the name of the environment variable that holds the key", name)
		}
		secret, err := c.Secret("keys."+name+".key_env", key.KeyEnv)
		if err != nil {
			return nil, err
		}
		if twin := slices.IndexFunc(keys, func(k httpkit.Key) bool { return k.Secret == secret }); twin >= 0 {
			return nil, fmt.Errorf("keys.%s and keys.%s have the same secret, so a request could be either's", keys[twin].Name, name)
		}
		grant := httpkit.Grant{Role: key.Role, Variables: key.Variables, Datasources: key.Datasources}
		keys = append(keys, httpkit.Key{Name: name, Secret: secret, Grant: grant})
	}
	// If a section already describes this key, its restrictions stand.
	secret := strings.TrimSpace(c.getenv("GLOVEBOX_API_KEY"))
	if secret == "" || slices.ContainsFunc(keys, func(k httpkit.Key) bool { return k.Secret == secret }) {
		return keys, nil
	}
	if _, taken := c.Keys[environmentKey]; taken {
		return nil, fmt.Errorf("keys.%s has the name of the key in GLOVEBOX_API_KEY; choose another", environmentKey)
	}
	return append(keys, httpkit.Key{Name: environmentKey, Secret: secret}), nil
}

func parsePublicURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.RawQuery+parsed.Fragment != "" {
		return nil, fmt.Errorf("public_url (GLOVEBOX_PUBLIC_URL) is %q, and must look like https://sandbox.example.com", text)
	}
	return parsed, nil
}
