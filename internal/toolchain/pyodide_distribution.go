package toolchain

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// distribution is the set of packages that Pyodide's makers built for one
// release, as the lock file in its npm package describes it.
type distribution struct {
	Info     struct{ Python string }
	Packages map[string]distributed // by canonical name

	group string // where its packages are kept, relative to the cache
	place string // the distribution's URL or folder
}

type distributed struct {
	Version  string
	FileName string `json:"file_name"`
	SHA256   string
	Imports  []string
	Depends  []string
}

var errUnreachable = errors.New("it can't be had from Pyodide's distribution (GLOVEBOX_PACKAGES_PYODIDE_URL names a mirror or a folder)")

func (t *Toolchain) distribution(ctx context.Context) (*distribution, error) {
	runtime, err := t.Pyodide(ctx)
	if err != nil {
		return nil, err
	}
	d := &distribution{
		group: filepath.Join("packages", filepath.Base(runtime.dir)),
		place: cmp.Or(t.options.PyodideURL, "https://cdn.jsdelivr.net/pyodide/v"+runtime.Packages[0].Version+"/full/"),
	}
	return d, readJSON(filepath.Join(runtime.dir, "node_modules", "pyodide", "pyodide-lock.json"), d)
}

// closure appends name to order, after all that it depends on.
func (d *distribution) closure(order []string, name string, visiting ...string) []string {
	if slices.Contains(order, name) || slices.Contains(visiting, name) {
		return order
	}
	for _, dependency := range d.Packages[name].Depends {
		order = d.closure(order, canonical(dependency), append(visiting, name)...)
	}
	return append(order, name)
}

// fetch returns a package's file, once it has matched the lock.
func (d *distribution) fetch(ctx context.Context, p distributed) (data []byte, err error) {
	if isWeb(d.place) {
		data, _, err = readIndexSettings().get(ctx, strings.TrimSuffix(d.place, "/")+"/"+p.FileName)
	} else {
		data, err = os.ReadFile(filepath.Join(strings.TrimPrefix(d.place, "file://"), p.FileName))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return data, pinnedFile{p.FileName, p.SHA256}.check(data)
}

// writeStandIns writes an empty wheel for each of the distribution's packages.
// With them uv can resolve a package that needs NumPy, say, of which the index
// has no build for Pyodide. The local version sets them apart from the index's.
func (d *distribution) writeStandIns(dir string) ([]Package, error) {
	if err := makeDirs(dir); err != nil {
		return nil, err
	}
	var standIns []Package
	for name, p := range d.Packages {
		if !strings.HasSuffix(p.FileName, ".whl") {
			continue
		}
		public, _, _ := strings.Cut(strings.Split(p.FileName, "-")[1], "+")
		standIn := Package{Name: name, Version: public + "+pyodide"}
		if err := writeEmptyWheel(dir, standIn); err != nil {
			return nil, err
		}
		standIns = append(standIns, standIn)
	}
	return standIns, nil
}

func writeEmptyWheel(dir string, p Package) error {
	stem := strings.ReplaceAll(p.Name, "-", "_") + "-" + p.Version
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for name, text := range map[string]string{
		"METADATA": fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", p.Name, p.Version),
		"WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"RECORD":   "",
	} {
		file, err := archive.Create(stem + ".dist-info/" + name)
		if err != nil {
			return err
		}
		if _, err := file.Write([]byte(text)); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, stem+"-py3-none-any.whl"), wheel.Bytes(), 0o644)
}
