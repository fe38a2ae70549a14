package toolchain

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit"
)

func TestPipSettingsReachUV(t *testing.T) {
	forgetSettings(t)
	wheels := t.TempDir()
	write(t, filepath.Join(os.Getenv("HOME"), ".config/pip/pip.conf"), `
[install]
timeout = 90.5
[global]
# a comment
timeout = 5
index_url: https://mirror.example/simple
extra-index-url =
    https://one.example/simple
    https://two.example/simple
cert = /etc/file.pem
[download]
proxy = http://elsewhere.example
`, 0o644)
	t.Setenv("PIP_CERT", "/etc/variable.pem")
	t.Setenv("PIP_FIND_LINKS", wheels+" "+wheels+"/missing")
	want := []string{
		"UV_DEFAULT_INDEX=https://mirror.example/simple",
		"UV_EXTRA_INDEX_URL=https://one.example/simple https://two.example/simple",
		"UV_FIND_LINKS=" + wheels,
		"SSL_CERT_FILE=/etc/variable.pem",
		"UV_HTTP_TIMEOUT=90",
	}
	if got := readIndexSettings().uvEnv(); !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestUVSettingsBeatPips(t *testing.T) {
	forgetSettings(t)
	t.Setenv("PIP_INDEX_URL", "https://pip.example/simple")
	write(t, filepath.Join(os.Getenv("HOME"), ".config/uv/uv.toml"), "[[index]]\nurl = 'https://uv.example/simple'\ndefault = true\n", 0o644)
	settings := readIndexSettings()
	if env := strings.Join(settings.uvEnv(), " "); settings.indexes()[0] != "https://uv.example/simple" || strings.Contains(env, "pip.example") {
		t.Errorf("got the indexes %v and the environment %q", settings.indexes(), env)
	}
}

func TestOfflineFolderOfWheels(t *testing.T) {
	tools := private(t, Options{OnDemand: OnDemand{Python: []string{"local"}}})
	x := serveIndex(t)
	folder := filepath.Dir(write(t, filepath.Join(t.TempDir(), "local-1.0-py3-none-any.whl"), string(wheel(t, "local", "1.0", files{"local.py": ""})), 0o644))
	t.Setenv("PIP_FIND_LINKS", folder)
	t.Setenv("PIP_NO_INDEX", "1")
	overlay := tools.onHost(testkit.Must(tools.Require(t.Context(), PyPI, "local"))[0])
	if asked := x.asked(); !exists(filepath.Join(overlay, "local.py")) || len(asked) > 0 {
		t.Errorf("got %v, and the index was asked for %v", names(overlay), asked)
	}
}

func TestDownloadFromAPrivateMirror(t *testing.T) {
	x := serveIndex(t)
	x.publishFile("uv", "uv-1.whl", []byte("old"))
	x.publishFile("uv", "uv-2.whl", []byte("new"))
	mirror := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter2" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		x.ServeHTTP(w, r)
	}))
	defer mirror.Close()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: mirror.Certificate().Raw})
	t.Setenv("PIP_CERT", write(t, filepath.Join(t.TempDir(), "ca.pem"), string(certificate), 0o644))
	t.Setenv("PIP_INDEX_URL", strings.Replace(mirror.URL, "//", "//me:hunter2@", 1)+"/simple")

	sum := fmt.Sprintf("%x", sha256.Sum256([]byte("new")))
	if data := testkit.Must(readIndexSettings().download(t.Context(), "uv", pinnedFile{"uv-2.whl", sum})); string(data) != "new" {
		t.Errorf("got %q", data)
	}
	_, err := readIndexSettings().download(t.Context(), "uv", pinnedFile{"uv-1.whl", sum})
	wantFault(t, err, fault.Internal, "not the pinned")
	_, err = readIndexSettings().download(t.Context(), "uv", pinnedFile{"uv-3.whl", sum})
	if wantFault(t, err, fault.Internal, "does not list it"); strings.Contains(fmt.Sprint(err), "hunter2") {
		t.Errorf("the password is in %q", err)
	}
}

func TestHostsUVIsUsedUnlessTooOld(t *testing.T) {
	serveIndex(t)
	tools, bin := New(Options{CacheDir: t.TempDir()}), t.TempDir()
	t.Setenv("PATH", bin)

	want := write(t, filepath.Join(bin, "uv"), "#!/bin/sh\necho uv 0.10.2\n", 0o755)
	if got := testkit.Must(tools.findUV(t.Context(), readIndexSettings())); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	write(t, want, "#!/bin/sh\necho uv 0.4.30\n", 0o755)
	_, err := tools.findUV(t.Context(), readIndexSettings())
	wantFault(t, err, fault.Internal, "found no uv-"+uvVersion)
}
