package toolchain

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"glovebox/internal/testkit"
)

type files = map[string]string

// index is a Python index and an npm registry on loopback.
type index struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	pages    map[string][]byte
	requests []string
	gate     chan struct{} // if set, answers wait until it is closed
}

// serveIndex starts an empty index, and points pip's and npm's settings at it.
func serveIndex(t *testing.T) *index {
	t.Helper()
	x := &index{t: t, pages: map[string][]byte{}}
	server := httptest.NewServer(x)
	t.Cleanup(server.Close)
	x.url = server.URL
	forgetSettings(t)
	t.Setenv("PIP_INDEX_URL", x.url+"/simple")
	t.Setenv("npm_config_registry", x.url+"/npm/")
	t.Setenv("npm_config_fetch_retries", "0")
	return x
}

func (x *index) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x.mu.Lock()
	x.requests = append(x.requests, r.URL.Path)
	page, found := x.pages[r.URL.Path]
	gate := x.gate
	x.mu.Unlock()
	if gate != nil {
		<-gate
	}
	if !found {
		http.NotFound(w, r)
		return
	}
	if strings.HasPrefix(r.URL.Path, "/simple/") {
		w.Header().Set("Content-Type", "text/html")
	}
	_, _ = w.Write(page)
}

func (x *index) put(path string, page []byte) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.pages[path] = page
}

// asked returns the paths that were requested since the last call.
func (x *index) asked() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	requests := x.requests
	x.requests = nil
	return requests
}

func (x *index) publishFile(project, name string, data []byte) {
	x.put("/files/"+name, data)
	x.mu.Lock()
	defer x.mu.Unlock()
	page := "/simple/" + project + "/"
	x.pages[page] = fmt.Appendf(x.pages[page], `<a href="../../files/%s#sha256=%x">%[1]s</a>`, name, sha256.Sum256(data))
}

func (x *index) publishWheel(project, version string, contents files, requires ...string) {
	name := strings.ReplaceAll(project, "-", "_") + "-" + version + "-py3-none-any.whl"
	x.publishFile(project, name, wheel(x.t, project, version, contents, requires...))
}

func wheel(t *testing.T, project, version string, contents files, requires ...string) []byte {
	info := strings.ReplaceAll(project, "-", "_") + "-" + version + ".dist-info/"
	all := files{
		info + "METADATA": fmt.Sprintf("Metadata-Version: 2.1\nName: %s\nVersion: %s\n", project, version),
		info + "WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
	}
	for _, requirement := range requires {
		all[info+"METADATA"] += "Requires-Dist: " + requirement + "\n"
	}
	maps.Copy(all, contents)
	var record strings.Builder
	record.WriteString(info + "RECORD,,\n")
	for name := range all {
		record.WriteString(name + ",,\n")
	}
	all[info+"RECORD"] = record.String()

	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for name, text := range all {
		testkit.Must(testkit.Must(archive.Create(name)).Write([]byte(text)))
	}
	check(t, archive.Close())
	return buffer.Bytes()
}

func tarball(t *testing.T, root string, contents files) []byte {
	var buffer bytes.Buffer
	compressor := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(compressor)
	for name, text := range contents {
		check(t, archive.WriteHeader(&tar.Header{Name: root + "/" + name, Mode: 0o644, Size: int64(len(text))}))
		testkit.Must(archive.Write([]byte(text)))
	}
	check(t, archive.Close())
	check(t, compressor.Close())
	return buffer.Bytes()
}

// publishNPM publishes version 1.0.0, and returns the path of its tarball.
func (x *index) publishNPM(name string, fields map[string]any) string {
	manifest := map[string]any{"name": name, "version": "1.0.0"}
	maps.Copy(manifest, fields)
	data := tarball(x.t, "package", files{"package.json": string(testkit.Must(json.Marshal(manifest))), "index.js": ""})
	path, sum := "/npm/"+name+"/-/package-1.0.0.tgz", sha512.Sum512(data)
	manifest["dist"] = files{"tarball": x.url + path, "integrity": "sha512-" + base64.StdEncoding.EncodeToString(sum[:])}
	x.put(path, data)
	x.put("/npm/"+name, testkit.Must(json.Marshal(map[string]any{
		"name": name, "dist-tags": files{"latest": "1.0.0"}, "versions": map[string]any{"1.0.0": manifest},
	})))
	return path
}
