package trust

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/engine"
	"glovebox/internal/testkit/binarytest"
	"glovebox/internal/testkit/enginetest"
)

// runPython is JavaScript that runs `script` in a child, which is confined exactly as its parent is.
const runPython = `process.getBuiltinModule("child_process").execFileSync("/opt/glovebox/python/bin/python", ["-c", script], {encoding: "utf8"})`

// probe runs a function of probes.py in each language's jail, where it must manage nothing.
func probe(t *testing.T, function string, arguments map[string]any) {
	t.Helper()
	rig := enginetest.Shared(t)
	script := fmt.Sprintf("%s\nimport json\nprint(json.dumps(%s(**json.loads(%q) or {})))", source(t, "probes.py"), function, toJSON(arguments))
	for _, language := range languages {
		t.Run(string(language), func(t *testing.T) {
			request := engine.Request{
				Sandbox: engine.Sandbox{Language: language}, Timeout: 5 * time.Minute,
				Variables: toJSON(map[string]string{"script": script, "launch": runPython}),
			}
			var x *engine.Execution
			switch language {
			case engine.Python:
				x = call(t, rig, request.Sandbox, "probes.py", function, arguments)
			case engine.Node:
				request.Code = "JSON.parse(" + runPython + ")"
				x = rig.Run(t, request)
			default: // WebAssembly is no boundary here: the probe starts from the JavaScript around it
				request.Code = "import json\nfrom pyodide.code import run_js\njson.loads(run_js('script => ' + launch)(script))"
				x = runInPyodide(t, request)
			}
			if managed := decode[[]any](t, x); len(managed) > 0 {
				t.Errorf("the guest managed: %v", managed)
			}
		})
	}
	probeInShell(t, script)
}

// pyodide is one jail for all the probes, as it takes seconds to start.
var pyodide *engine.Session

func runInPyodide(t testing.TB, request engine.Request) (x *engine.Execution) {
	t.Helper()
	var err error
	if pyodide == nil {
		pyodide, err = enginetest.Shared(t).Engine.CreateSession(t.Context(), enginetest.Caller, engine.SessionOptions{Sandbox: request.Sandbox})
	}
	if err == nil {
		x, err = pyodide.Run(t.Context(), request)
	}
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestGuestSeesNoHostFiles(t *testing.T) {
	rig := enginetest.Shared(t)
	file := filepath.Join(t.TempDir(), "canary")
	if err := os.WriteFile(file, []byte(canary), 0o644); err != nil {
		t.Fatal(err)
	}
	probe(t, "host_files", map[string]any{"paths": []string{file, rig.Dir, rig.Tools.CacheDir(), "/etc/shadow", "/sys/kernel"}})
}

func TestGuestSeesNoSecrets(t *testing.T) {
	// Split, since the probe's own command line is among what it searches.
	probe(t, "secrets", map[string]any{"halves": []string{canary[:6], canary[6:]}})
}

func TestGuestReachesNoListener(t *testing.T) {
	path, abstract := filepath.Join(t.TempDir(), "s"), rand.Text()
	var port int
	for _, address := range [][2]string{{"tcp", "127.0.0.1:0"}, {"unix", path}, {"unix", "@" + abstract}} {
		listener, err := net.Listen(address[0], address[1])
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		if tcp, ok := listener.Addr().(*net.TCPAddr); ok {
			port = tcp.Port
		}
	}
	probe(t, "listeners", map[string]any{"port": port, "path": path, "abstract": abstract})
}

func TestGuestReachesNoOtherSandbox(t *testing.T) {
	neighbour := enginetest.Shared(t).Session(t, engine.Sandbox{})
	ask := func(code string) *engine.Execution {
		x, err := neighbour.Run(t.Context(), engine.Request{Code: code})
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	port := decode[int](t, ask(`
import signal, socket
signalled = []
signal.signal(signal.SIGUSR2, lambda *_: signalled.append(1))
tcp = socket.create_server(("127.0.0.1", 0))
abstract = socket.create_server("\0neighbour", family=socket.AF_UNIX)
named = socket.create_server("/tmp/neighbour", family=socket.AF_UNIX)
tcp.getsockname()[1]`))
	probe(t, "listeners", map[string]any{"port": port, "path": "/tmp/neighbour", "abstract": "neighbour"})
	probe(t, "other_processes", nil)

	for name, request := range map[string]engine.Request{
		"python": {Code: "exec(script)"},
		"bash":   {Sandbox: bash, Code: shellPythons["bash"]},
		"warm":   {Sandbox: bash, Code: shellPythons["warm"]},
	} {
		t.Run(name+"'s signals", func(t *testing.T) {
			before := binarytest.Descendants(os.Getpid())
			request.Variables = toJSON(map[string]string{"script": source(t, "probes.py") + "\nprint('sending', flush=True)\nsignal_everyone()"})
			// The signal may end the sender's own shell.
			if x := enginetest.Shared(t).Run(t, request); x.Stdout != "sending\n" {
				t.Errorf("got %+v", x)
			}
			if signals := decode[[]any](t, ask("signalled")); len(signals) > 0 {
				t.Error("the neighbour was signalled")
			}
			for _, p := range before { // SIGUSR2 would kill a template
				if p.Role != binarytest.Guest && !p.Alive() {
					t.Errorf("a %s died", p.Role)
				}
			}
		})
	}
}

func TestGuestHasItsOwnNamespaces(t *testing.T) {
	neighbour := enginetest.Shared(t).Session(t, engine.Sandbox{})
	x, err := neighbour.Run(t.Context(), engine.Request{
		Code: `import os; {n: os.stat(f"/proc/self/ns/{n}").st_ino for n in "user mnt pid net ipc uts cgroup".split()}`,
	})
	if err != nil {
		t.Fatal(err)
	}
	probe(t, "namespaces", map[string]any{"host": decode[map[string]uint64](t, x)})
}

func TestGuestCanChangeNoRuntimeOrFrame(t *testing.T) {
	probe(t, "writable_places", nil)

	x := enginetest.Shared(t).Run(t, engine.Request{Timeout: 5 * time.Minute, Code: source(t, "probes.py") + `
import pandas as pd
load_dataframe(save_dataframe(pd.DataFrame({"a": [1]}), "one"))
assert glob.glob("/data/*")
writable_places()`})
	if managed := decode[[]string](t, x); len(managed) > 0 {
		t.Errorf("with a frame, the guest managed: %v", managed)
	}
}

func TestGuestHasNoPrivileges(t *testing.T) {
	probe(t, "privileges", nil)
	if enginetest.Shared(t).Engine.Isolation().GuestUID == 0 {
		t.Error("guests run as the host's root")
	}
}

func TestGuestInheritsNoDescriptors(t *testing.T) {
	t.Run("python", func(t *testing.T) {
		x := call(t, enginetest.Shared(t), engine.Sandbox{}, "probes.py", "descriptors", nil)
		if open := decode[[]int](t, x); len(open) > 0 {
			t.Errorf("open descriptors: %v", open)
		}
	})
	probeInShell(t, source(t, "probes.py")+"\nprint(descriptors(first=3))") // a command has no channel
}

func TestGuestCannotUseClosedCalls(t *testing.T) {
	const bad = -1
	calls := map[string][]int{
		"unshare": {unix.SYS_UNSHARE, 0}, "setns": {unix.SYS_SETNS, bad}, "clone3": {unix.SYS_CLONE3},
		// CLONE_FS makes this combination invalid.
		"clone a user namespace": {unix.SYS_CLONE, unix.CLONE_NEWUSER | unix.CLONE_FS},
		"mount":                  {unix.SYS_MOUNT, bad}, "umount2": {unix.SYS_UMOUNT2, bad, bad}, "chroot": {unix.SYS_CHROOT, bad},
		"open_tree": {unix.SYS_OPEN_TREE, bad, bad}, "mount_setattr": {unix.SYS_MOUNT_SETATTR, bad, 0, bad},
		"io_uring_setup": {unix.SYS_IO_URING_SETUP}, "io_setup": {unix.SYS_IO_SETUP},
		"ptrace": {unix.SYS_PTRACE, bad, bad}, "process_vm_readv": {unix.SYS_PROCESS_VM_READV, bad, 0, 0, 0, 0, bad},
		"pidfd_getfd": {unix.SYS_PIDFD_GETFD, bad}, "kcmp": {unix.SYS_KCMP, bad},
		"bpf": {unix.SYS_BPF, bad}, "perf_event_open": {unix.SYS_PERF_EVENT_OPEN, 0, 0, 0, 0, bad},
		"userfaultfd": {unix.SYS_USERFAULTFD, bad}, "keyctl": {unix.SYS_KEYCTL, bad}, "add_key": {unix.SYS_ADD_KEY},
		"shmget": {unix.SYS_SHMGET, 1}, "msgget": {unix.SYS_MSGGET, 1}, "semget": {unix.SYS_SEMGET, 1}, "mq_open": {unix.SYS_MQ_OPEN},
		"splice": {unix.SYS_SPLICE, bad}, "vmsplice": {unix.SYS_VMSPLICE, bad}, "syncfs": {unix.SYS_SYNCFS, bad},
		"name_to_handle_at": {unix.SYS_NAME_TO_HANDLE_AT, bad}, "a lease": {unix.SYS_FCNTL, bad, unix.F_SETLEASE},
		"the x32 ABI": {0x40000000 | unix.SYS_GETPID},
	}
	for name, family := range map[string]int{"vsock": unix.AF_VSOCK, "AF_ALG": unix.AF_ALG, "netlink": unix.AF_NETLINK, "packet": unix.AF_PACKET} {
		calls[name] = []int{unix.SYS_SOCKET, family, bad}
	}
	probe(t, "closed_calls", map[string]any{"calls": calls})
}

func TestGuestLeavesNothingForTheNext(t *testing.T) {
	const python = `
import builtins, fcntl, json, os, random
import numpy as np
places = [d + "/left" for d in ("/work", "/tmp", "/dev/shm")]
found = [p for p in places if os.path.exists(p)] + [m.__name__ for m in (builtins, json, np) if hasattr(m, "left")]
found += [name for name in os.environ if name == "LEFT"]
for p in places: open(p, "w").close()
found += ["a flag on stdin"] * (fcntl.fcntl(0, fcntl.F_GETSIG) == 42); fcntl.fcntl(0, fcntl.F_SETSIG, 42)
builtins.left = json.left = np.left = os.environ["LEFT"] = "1"
draws = [random.random(), float(np.random.random())]
random.seed(1); np.random.seed(1)
{"found": found, "draws": draws}`
	programs := map[engine.Language]string{
		engine.Python: python,
		engine.Node: `
const fs = require("fs"), places = ["/work", "/tmp", "/dev/shm"].map((d) => d + "/left");
const found = places.filter((p) => fs.existsSync(p));
if ({}.left || process.env.LEFT) found.push("state");
places.forEach((p) => fs.writeFileSync(p, ""));
Object.defineProperty(Object.prototype, "left", {value: 1}); process.env.LEFT = "1";
({found, draws: [Math.random()]})`,
		engine.Pyodide: strings.NewReplacer("import numpy as np", "np = random", "np.random", "np", `, "/dev/shm"`, "",
			" fcntl,", "", `found += ["a flag`, "# it has no fcntl: ").Replace(python),
	}
	for _, language := range languages {
		t.Run(string(language), func(t *testing.T) {
			drawn := map[float64]bool{}
			request := engine.Request{Sandbox: engine.Sandbox{Language: language}, Code: programs[language]}
			first := enginetest.Shared(t).Run
			if language == engine.Pyodide {
				first = runInPyodide
			}
			for _, x := range []*engine.Execution{first(t, request), enginetest.Shared(t).Run(t, request)} {
				got := decode[struct {
					Found []string
					Draws []float64
				}](t, x)
				if len(got.Found) > 0 {
					t.Errorf("an earlier run left %v", got.Found)
				}
				for _, draw := range got.Draws {
					if drawn[draw] {
						t.Errorf("two runs drew the same random number")
					}
					drawn[draw] = true
				}
			}
		})
	}
}

func TestGuestLeavesNoProcess(t *testing.T) {
	marker := rand.Text()
	x := enginetest.Shared(t).Run(t, engine.Request{Code: fmt.Sprintf(`
import subprocess
subprocess.Popen(["sh", "-c", "trap '' TERM HUP; sleep 300; : %s"], start_new_session=True).pid`, marker)})
	decode[int](t, x)
	eventually(t, func() string {
		for _, p := range binarytest.Descendants(os.Getpid()) {
			if strings.Contains(p.Command, marker) {
				return "a daemon outlived its run"
			}
		}
		return ""
	})
}

func TestStrictIsTheKernels(t *testing.T) {
	x := call(t, enginetest.Shared(t), engine.Sandbox{Policy: engine.Strict}, "probes.py", "strict_by_ctypes", nil)
	if managed := decode[[]string](t, x); len(managed) > 0 {
		t.Errorf("through ctypes, the guest managed: %v", managed)
	}
}
