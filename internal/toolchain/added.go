package toolchain

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"glovebox/internal/fault"
)

// Add installs a package such as "polars" or "polars==1.30.0", and offers it to
// every later run of every process that uses this cache.
func (t *Toolchain) Add(ctx context.Context, e Ecosystem, requirement string) (Package, error) {
	o, err := parseRequirement(e, requirement)
	if err != nil {
		return Package{}, err
	}
	base, err := t.base(ctx, e)
	if err != nil {
		return Package{}, err
	}
	if baseProvides(e, base, o.Name) {
		return Package{}, fault.Invalid.Errorf("%s is part of the pinned runtime, which packages can't change", o.Name)
	}
	overlay, err := t.overlay(ctx, e, base, o)
	if err != nil {
		return Package{}, err
	}
	if e == PyPI {
		o.Imports = modules(overlay)
	}
	record, err := json.Marshal(o)
	if err != nil {
		return Package{}, err
	}
	if err := replaceFile(t.additionPath(e, o.Name), record); err != nil {
		return Package{}, unwritable(err)
	}
	return Package{Name: o.Name, Version: installedVersion(e, overlay, o.Name)}, nil
}

// Remove withdraws a package that was added, and deletes each installed copy of
// it. One that is on the on-demand list is installed afresh when next asked for.
func (t *Toolchain) Remove(e Ecosystem, name string) error {
	o, err := parseRequirement(e, name)
	if err != nil {
		return err
	}
	err = os.Remove(t.additionPath(e, o.Name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return unwritable(err)
	}
	found := err == nil
	for _, group := range children(t.path("packages")) {
		for _, overlay := range children(group) {
			if (filepath.Base(group) == "npm") == (e == NPM) && strings.HasPrefix(filepath.Base(overlay), fileName(o.Name)+"@") {
				found = true
				if err := t.discard(overlay); err != nil {
					return unwritable(err)
				}
			}
		}
	}
	if !found {
		return fault.NotFound.Errorf("%s was neither added nor installed on demand: see glovebox packages list", o.Name)
	}
	return nil
}

// discard moves dir away first, so that half of it is never taken for the whole.
func (t *Toolchain) discard(dir string) error {
	if err := makeDirs(t.path("staging")); err != nil {
		return err
	}
	bin, err := os.MkdirTemp(t.path("staging"), "removed-")
	if err != nil {
		return err
	}
	return errors.Join(os.Rename(dir, filepath.Join(bin, "overlay")), os.RemoveAll(bin))
}

// Added returns the paths in a jail of the packages that the operator added. It
// is cheap, and sees at once what another process has changed. An addition that
// predates the present runtime is left to Require, which installs it again.
func (t *Toolchain) Added(e Ecosystem) []string {
	additions := t.additions(e)
	if len(additions) == 0 {
		return nil
	}
	python := t.installedDir("python")
	var paths []string
	for _, o := range additions {
		if overlay := t.path(overlayPath(e, python, o)); exists(overlay) {
			paths = append(paths, searchDir(e, overlay))
		}
	}
	return t.inJail(paths)
}

func (t *Toolchain) additions(e Ecosystem) []offer {
	var offers []offer
	for _, path := range children(t.path("added", string(e))) {
		var o offer
		if filepath.Ext(path) == ".json" && readJSON(path, &o) == nil {
			offers = append(offers, o)
		}
	}
	return offers
}

func (t *Toolchain) additionPath(e Ecosystem, name string) string {
	return t.path("added", string(e), fileName(name)+".json")
}

// Source says why a package is on offer.
type Source string

// The sources.
const (
	SourceBase     Source = "base"
	SourceAdded    Source = "added"
	SourceOnDemand Source = "on-demand"
)

// Listing is a package on offer. Its Version is empty until it is installed.
type Listing struct {
	Package
	Ecosystem Ecosystem `json:"ecosystem"`
	Source    Source    `json:"source"`
}

// List returns all that sandboxes can have from PyPI or NPM. It installs nothing.
func (t *Toolchain) List(e Ecosystem) ([]Listing, error) {
	listed, err := t.options.OnDemand.offers(e)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(listed, func(a, b offer) int { return strings.Compare(a.Name, b.Name) })
	var all []Listing
	add := func(source Source, name, version string) {
		if !slices.ContainsFunc(all, func(l Listing) bool { return l.Name == name }) {
			all = append(all, Listing{Package{name, version}, e, source})
		}
	}
	python := t.installedDir("python")
	if e == NPM {
		for _, p := range dependencies(nodeManifest) {
			add(SourceBase, p.Name, p.Version)
		}
	} else {
		var site string
		if host, ok := t.recall(hostPython, t.options.Python); ok && python != "" {
			site = sitePackages(python, host)
		}
		for _, name := range pythonPackageNames() {
			add(SourceBase, name, installedVersion(e, site, name))
		}
	}
	for _, o := range t.additions(e) {
		add(SourceAdded, o.Name, installedVersion(e, t.path(overlayPath(e, python, o)), o.Name))
	}
	for _, o := range listed {
		add(SourceOnDemand, o.Name, installedVersion(e, t.path(overlayPath(e, python, o)), o.Name))
	}
	return all, nil
}

// installedVersion is empty if dir does not hold the package.
func installedVersion(e Ecosystem, dir, name string) string {
	if e == NPM {
		var manifest Package
		_ = readJSON(filepath.Join(dir, "node_modules", name, "package.json"), &manifest)
		return manifest.Version
	}
	for _, p := range distributions(dir) {
		if p.Name == name {
			return p.Version
		}
	}
	return ""
}
