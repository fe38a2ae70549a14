package report

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
	"glovebox/internal/store"
	"glovebox/web"
)

const (
	exportTimeout  = 2 * time.Minute
	maxExportBytes = 128 << 20
)

//go:embed python/*.py
var pythonFiles embed.FS

var program = guest.NewProgram(pythonFiles, "python")

// Format is a kind of file that a report can be exported as.
type Format struct {
	Name, MediaType string
	// magic is how such a file begins.
	magic string
}

// FormatNamed returns the format pdf or png.
func FormatNamed(name string) (Format, error) {
	switch name {
	case "pdf":
		return Format{name, "application/pdf", "%PDF-"}, nil
	case "png":
		return Format{name, "image/png", "\x89PNG\r\n"}, nil
	}
	return Format{}, fault.Invalid.Errorf("the format %.40q is not pdf or png", name)
}

// Export draws a stored report with the host's Chromium, in a jail.
func (b *Builder) Export(ctx context.Context, c store.Caller, id string, format Format) ([]byte, error) {
	page, err := b.stagePage(ctx, c, id)
	if err != nil {
		return nil, err
	}
	defer page.Discard()
	chromium, err := FindChromium(b.options.Chromium)
	if err != nil {
		return nil, err
	}
	bundles, err := b.loadKit(ctx)
	if err != nil {
		return nil, err
	}
	inputs := map[string]string{"report.html": page.Name(), "chromium": filepath.Dir(chromium)}
	for i, dir := range []string{"/usr/share/fonts", "/usr/local/share/fonts"} {
		if _, err := os.Stat(dir); err == nil {
			inputs[fmt.Sprint("fonts-", i)] = dir
		}
	}
	var out bytes.Buffer
	err = b.engine.RunTask(ctx, c.Owner, engine.Task{
		Program: program, Name: "photograph", Inputs: inputs,
		Params: map[string]string{
			"format": format.Name, "script": bundles.files[web.ExportScript],
			"chromium": filepath.Join(jail.DataDir, "chromium", filepath.Base(chromium)),
		},
		Output:  func(string) (io.Writer, error) { return &out, nil },
		Timeout: max(exportTimeout, b.options.RenderTimeout), MaxOutputBytes: maxExportBytes,
	}, nil)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(out.Bytes(), []byte(format.magic)) {
		return nil, fmt.Errorf("the export of %s is no %s", id, format.Name)
	}
	return out.Bytes(), nil
}

// stagePage copies a report's HTML to a file that a sandbox can read.
func (b *Builder) stagePage(ctx context.Context, c store.Caller, id string) (*store.Staged, error) {
	content, err := b.store.OpenReport(ctx, c, id)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	page, err := b.store.Stage()
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(page, content)
	if err := errors.Join(err, page.Chmod(0o644)); err != nil {
		page.Discard()
		return nil, err
	}
	return page, nil
}

// browsers has, for each command that starts Chromium, the programs that packages hide behind it.
var browsers = []struct {
	command  string
	programs []string
}{
	{"chromium", []string{"/usr/lib/chromium/chromium", "/usr/lib64/chromium/chromium"}},
	{"chromium-browser", []string{"/usr/lib64/chromium-browser/chromium-browser", "/usr/lib/chromium/chromium"}},
	{"google-chrome", []string{"/opt/google/chrome/chrome"}},
	{"chrome", nil},
	{"chrome-headless-shell", nil},
}

// FindChromium returns the browser's own program, whose directory has all its
// files: the one that is configured, or else the one behind a command on PATH.
func FindChromium(configured string) (string, error) {
	if configured != "" {
		if path, ok := chromiumAt(configured); ok {
			return path, nil
		}
		return "", fault.Unavailable.Errorf("reports.chromium is not Chromium's own program, which has its .pak files beside it: " +
			"install Chromium, and name a file such as /usr/lib/chromium/chromium")
	}
	for _, browser := range browsers {
		command, err := exec.LookPath(browser.command)
		if err != nil {
			continue
		}
		for _, candidate := range append([]string{command}, browser.programs...) {
			if path, ok := chromiumAt(candidate); ok {
				return path, nil
			}
		}
	}
	return "", fault.Unavailable.Errorf("a PDF or PNG needs Chromium on the server: install it (apt install chromium, dnf install chromium) " +
		"or Google Chrome, or set reports.chromium; a snap can't run in a sandbox")
}

// chromiumAt tells the program from the scripts that start it, which need more of the host than a jail shows.
func chromiumAt(path string) (string, bool) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", false
	}
	head := make([]byte, 4)
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	_, err = io.ReadFull(file, head)
	resources, _ := filepath.Glob(filepath.Join(filepath.Dir(path), "*.pak"))
	return path, err == nil && string(head) == "\x7fELF" && len(resources) > 0
}

// FileName returns a title as the name of a file, without an extension.
func FileName(title string) string {
	words := strings.FieldsFunc(title, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N, unicode.Join_Control, unicode.Pc)
	})
	return cmp.Or(fmt.Sprintf("%.50s", strings.Join(words, "-")), "report")
}
