package config

import "glovebox/internal/toolchain"

// Packages is the section [packages]: what is installed when code asks for it.
type Packages struct {
	Python     []string `toml:"python"`
	NPM        []string `toml:"npm"`
	Defaults   bool     `toml:"defaults"`
	PyodideURL string   `toml:"pyodide_url"`
}

func (p Packages) onDemand() toolchain.OnDemand {
	return toolchain.OnDemand{Python: p.Python, NPM: p.NPM, NoDefaults: !p.Defaults}
}
