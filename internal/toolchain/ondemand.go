package toolchain

import (
	_ "embed" // for the shipped lists
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"glovebox/internal/fault"
)

// Ecosystem says where a language's packages come from.
type Ecosystem string

// The ecosystems. Pyodide shares PyPI's list of what is on offer.
const (
	PyPI    Ecosystem = "pypi"
	NPM     Ecosystem = "npm"
	Pyodide Ecosystem = "pyodide"
	// Data is pinned files that libraries draw with: "fonts" and "maps".
	Data Ecosystem = "data"
)

// OnDemand lists the packages that are installed when code first asks for them.
// An entry is a name, then optionally a version, then for Python any import
// names that differ from it: "humanize==4.9.0", "pyyaml:yaml", "zod@3".
type OnDemand struct {
	Python     []string
	NPM        []string
	NoDefaults bool // leaves out the lists that Glovebox ships
}

var (
	//go:embed lists/pypi.txt
	shippedPyPI string
	//go:embed lists/npm.txt
	shippedNPM string
)

// offer is a package that the operator lets sandboxes have.
type offer struct {
	Name        string   `json:"name"`
	Requirement string   `json:"requirement"` // as the installer is given it
	Imports     []string `json:"imports,omitempty"`
}

// What may reach an installer: a name from a registry, and never a URL, a path
// or an option.
var (
	pypiRequirement = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([A-Za-z0-9](?:[\w.-]*[A-Za-z0-9])?)(?:\[[\w.,-]+\])?(?:,?(?:[<>=!~]=|[<>])[\w.*+!]+)*$`)
	})
	npmRequirement = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^((?:@[a-z0-9][\w.-]*/)?[A-Za-z0-9][\w.-]*)(?:@[\w^~<>=*][\w.^~<>=*+-]*)?$`)
	})
	archiveSuffixes = []string{".whl", ".zip", ".tar", ".tar.gz", ".tar.bz2", ".tar.xz", ".tgz"}
)

func parseRequirement(e Ecosystem, requirement string) (offer, error) {
	pattern, example := pypiRequirement(), "humanize or humanize==4.9.0"
	if e == NPM {
		pattern, example = npmRequirement(), "zod or zod@3"
	}
	match := pattern.FindStringSubmatch(requirement)
	archive := slices.ContainsFunc(archiveSuffixes, func(s string) bool { return strings.HasSuffix(strings.ToLower(requirement), s) })
	if match == nil || archive || len(requirement) > 150 {
		return offer{}, fault.Invalid.Errorf("%.150q is not the name of a package, such as %s", requirement, example)
	}
	if e == NPM {
		return offer{Name: match[1], Requirement: requirement}, nil
	}
	name := canonical(match[1])
	return offer{Name: name, Requirement: name + requirement[len(match[1]):]}, nil
}

// Validate names the first entry that is malformed.
func (o OnDemand) Validate() error {
	if _, err := parseEntries(PyPI, o.Python); err != nil {
		return err
	}
	_, err := parseEntries(NPM, o.NPM)
	return err
}

// offers returns the list, with the operator's own entries first.
func (o OnDemand) offers(e Ecosystem) ([]offer, error) {
	entries, shipped := slices.Clone(o.Python), shippedPyPI
	if e == NPM {
		entries, shipped = slices.Clone(o.NPM), shippedNPM
	}
	if !o.NoDefaults {
		for line := range strings.Lines(shipped) {
			line, _, _ = strings.Cut(line, "#")
			entries = append(entries, strings.Fields(line)...)
		}
	}
	return parseEntries(e, entries)
}

func parseEntries(e Ecosystem, entries []string) ([]offer, error) {
	var offers []offer
	for _, entry := range entries {
		parts := strings.Split(entry, ":")
		if e == NPM || strings.Contains(entry, "/") {
			parts = []string{entry}
		}
		found, err := parseRequirement(e, parts[0])
		if err != nil {
			return nil, fmt.Errorf("the on-demand list: %w", err)
		}
		if !slices.ContainsFunc(offers, func(o offer) bool { return o.Name == found.Name }) {
			found.Imports = parts[1:]
			offers = append(offers, found)
		}
	}
	return offers, nil
}

// findOffer looks for a package by its own name, then by what it is imported as.
func findOffer(e Ecosystem, offers []offer, name string) (offer, bool) {
	packageName, module := name, name
	if e != NPM {
		packageName = canonical(name)
		module, _, _ = strings.Cut(name, ".")
	}
	for _, matches := range []func(offer) bool{
		func(o offer) bool { return o.Name == packageName },
		func(o offer) bool { return slices.Contains(o.Imports, module) },
		func(o offer) bool { return e != NPM && o.Name == canonical(module) },
	} {
		if i := slices.IndexFunc(offers, matches); i >= 0 {
			return offers[i], true
		}
	}
	return offer{}, false
}
