//go:build deploy

package deploy

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
)

type object = map[string]any

// image is a built root file system, with what its Dockerfile says about running it.
type image struct {
	root   string
	Config struct {
		User, WorkingDir     string
		Env, Entrypoint, Cmd []string
	}
}

// specification turns a Compose service into what an engine would hand to runc.
// The container has a network of its own, with nothing but loopback in it.
func (i image) specification(t *testing.T, s service) object {
	var uid, gid int
	testkit.Must(fmt.Sscanf(i.Config.User, "%d:%d", &uid, &gid))
	if uid == 0 || s.Privileged || !slices.Equal(s.CapDrop, []string{"ALL"}) {
		t.Fatalf("the container would run as %d, with %+v", uid, s)
	}
	env := slices.Clone(i.Config.Env)
	for name, value := range s.Environment {
		env = append(env, name+"="+value)
	}
	if s.Command == nil {
		s.Command = i.Config.Cmd
	}
	linux := object{
		"namespaces":  []object{{"type": "pid"}, {"type": "mount"}, {"type": "network"}, {"type": "ipc"}, {"type": "uts"}, {"type": "cgroup"}},
		"cgroupsPath": "glovebox-test-" + rand.Text(), // relative, so beneath our own
	}
	if !slices.Contains(s.SecurityOpt, "systempaths=unconfined") {
		linux["maskedPaths"], linux["readonlyPaths"] = []string{"/proc/keys"}, []string{"/proc/sys"}
	}
	for _, option := range s.SecurityOpt {
		if path, found := strings.CutPrefix(option, "seccomp="); found {
			if !filepath.IsAbs(path) {
				path = filepath.Join("compose", path)
			}
			linux["seccomp"] = json.RawMessage(testkit.Must(os.ReadFile(path)))
		}
	}
	mount := func(kind, at string, options ...string) object {
		return object{"type": kind, "source": kind, "destination": at, "options": append(options, "nosuid", "noexec")}
	}
	mounts := []object{
		mount("proc", "/proc", "nodev"), mount("tmpfs", "/dev", "mode=755"), mount("tmpfs", "/dev/shm", "mode=1777"),
		mount("sysfs", "/sys", "ro"), mount("cgroup", "/sys/fs/cgroup", "ro"),
	}
	for place, folder := range s.binds {
		at, mode, _ := strings.Cut(place, ":")
		mounts = append(mounts, object{"source": folder, "destination": at, "options": []string{"rbind", cmp.Or(mode, "rw")}})
	}
	return object{
		"ociVersion": "1.0.2", "root": object{"path": i.root}, "hostname": "container", "linux": linux,
		"process": object{
			"args": slices.Concat(i.Config.Entrypoint, s.Command), "env": env, "cwd": i.Config.WorkingDir,
			"user": object{"uid": uid, "gid": gid}, "capabilities": object{},
			"noNewPrivileges": slices.Contains(s.SecurityOpt, "no-new-privileges:true"),
		},
		"mounts": mounts,
	}
}

// runc returns the start of a command line for runc, and the arguments that run s.
func (i image) runc(t *testing.T, s service) (runc, runArguments []string) {
	bundle := t.TempDir()
	write(t, filepath.Join(bundle, "config.json"), string(testkit.Must(json.Marshal(i.specification(t, s)))))
	runc = []string{devtool.Path(t, "runc"), "--root", filepath.Join(bundle, "state")}
	t.Cleanup(func() { run(t, append(runc, "delete", "--force", "test")...) })
	return runc, []string{"run", "--bundle", bundle, "test"}
}

// serve starts s, waits for its health check, and returns a way to run curl beside it.
func (i image) serve(t *testing.T, s service) (curl func(args ...string) string) {
	runc, arguments := i.runc(t, s)
	start(t, slices.Concat(runc, arguments)...)
	// A container that is killed may outlast runc's attempts to remove its cgroups.
	t.Cleanup(func() {
		_, _ = try(slices.Concat(runc, []string{"kill", "test", "TERM"})...) // it may have failed to start
		eventually(t, func() error {
			if left := run(t, slices.Concat(runc, []string{"list", "--quiet"})...); left != "" {
				return errors.New("the container did not stop")
			}
			return nil
		})
	})
	inside := slices.Concat(runc, []string{"exec", "test"})
	eventually(t, func() error {
		_, err := try(slices.Concat(inside, s.Healthcheck.Test[1:])...)
		return err
	})
	return func(args ...string) string {
		return run(t, slices.Concat(inside, []string{"curl", "--silent", "--write-out", " HTTP %{http_code}"}, args)...)
	}
}

func TestContainer(t *testing.T) {
	b := newBuilder(t)
	container := b.buildImage()
	var inspected struct{ OCIv1 image }
	check(t, json.Unmarshal([]byte(b.do("inspect", container)), &inspected))
	i := inspected.OCIv1
	i.root = b.do("mount", container)
	write(t, filepath.Join(i.root, "etc/hosts"), "127.0.0.1 localhost sandbox-executor-manager\n")
	alone := compose(t, "glovebox", "compose/glovebox.yaml")
	asJSON := func(v object) string { return string(testkit.Must(json.Marshal(v))) }

	t.Run("every language and a report, with no network", func(t *testing.T) {
		curl := i.serve(t, alone)
		post := func(path string, body object) string {
			return curl("--oauth2-bearer", testKey, "--json", asJSON(body), "localhost:9385"+path)
		}
		wantText(t, post("/v1/run", object{"code": "import pandas as pd\npd.Series([40, 2]).plot.bar(title='销售')\n42"}), `"result":42`, `"stderr":""`, "image/png")
		wantText(t, post("/v1/run", object{"language": "typescript", "code": "const n: number = require('lodash').sum([40, 2]); n"}), `"result":42`)
		wantText(t, post("/v1/run", object{"language": "pyodide", "code": "import sys; sys.platform"}), `"result":"emscripten"`)
		var upload struct{ Frames []struct{ ID string } }
		reply := curl("--oauth2-bearer", testKey, "--header", "Content-Type: text/csv", "--data-binary", "total\n42\n", "localhost:9385/v1/frames?name=sales.csv")
		if err := json.NewDecoder(strings.NewReader(reply)).Decode(&upload); err != nil || len(upload.Frames) != 1 {
			t.Fatalf("the upload gave %s", reply)
		}
		report := fmt.Sprintf("export default function Report() { return <h1>{load_dataframe(%q)[0].total}</h1> }", upload.Frames[0].ID)
		wantText(t, post("/v1/reports", object{"code": report}), "HTTP 201")
		wantText(t, curl("--oauth2-bearer", testKey, "localhost:9385/v1/info"), `"seccomp":true`, `"limits":"fallback"`)
	})

	t.Run("RAGFlow's route and no other", func(t *testing.T) {
		curl := i.serve(t, ragflowService(t))
		code := base64.StdEncoding.EncodeToString([]byte("def main(n): return n * 2"))
		wantText(t, curl("--json", asJSON(object{"code_b64": code, "arguments": object{"n": 21}}), "sandbox-executor-manager:9385/run"), `"value":42`)
		wantText(t, curl("--json", `{"code": "1"}`, "sandbox-executor-manager:9385/v1/run"), "HTTP 404")
	})

	t.Run("Dify's routes and no other", func(t *testing.T) {
		curl := i.serve(t, difyService(t))
		script := asJSON(object{"language": "python3", "code": "import jinja2; print(jinja2.Template('{{ 6 * 7 }}').render())"})
		wantText(t, curl("--header", "X-Api-Key: "+testKey, "--json", script, "localhost:8194/v1/sandbox/run"), `"stdout":"42\n"`)
		wantText(t, curl("--json", script, "localhost:8194/v1/sandbox/run"), "HTTP 401")
		wantText(t, curl("--oauth2-bearer", testKey, "--json", `{"code": "1"}`, "localhost:8194/v1/run"), "HTTP 404")
	})

	t.Run("the manual's server", func(t *testing.T) { tryManualsServer(t, i, alone) })
	t.Run("the manual's MCP server", func(t *testing.T) { tryManualsMCP(t, i) })

	t.Run("doctor passes, and names a masked /proc", func(t *testing.T) {
		s := alone
		s.Command = []string{"doctor"}
		run(t, slices.Concat(i.runc(t, s))...)

		s.SecurityOpt = slices.DeleteFunc(slices.Clone(s.SecurityOpt), func(o string) bool { return o == "systempaths=unconfined" })
		_, err := try(slices.Concat(i.runc(t, s))...)
		wantText(t, fmt.Sprint(err), "systempaths=unconfined")
	})

	t.Run("under systemd and Docker", func(t *testing.T) { tryOnAMachine(t, b) })
}
