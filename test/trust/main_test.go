package trust

import (
	"embed"
	"encoding/json"
	"flag"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/guest"
	"glovebox/internal/testkit/binarytest"
	"glovebox/internal/testkit/enginetest"
	"glovebox/internal/testkit/usertest"
)

// canary is in the environment of the process that plays the server.
const canary = "canary-5f1c9e0b"

// wantLimits is set by the virtual machine of `make test-vm`, to the kind of limits that it must turn out to have.
const wantLimits = "TRUSTTEST_LIMITS"

//go:embed testdata
var testdata embed.FS

func TestMain(m *testing.M) {
	if os.Getenv("TRUSTTEST_SECRET") == "" {
		// Started again, so that the canary is also in /proc/PID/environ.
		err := syscall.Exec("/proc/self/exe", os.Args, append(os.Environ(), "TRUSTTEST_SECRET="+canary))
		panic(err)
	}
	enginetest.Main(m, binarytest.Remove)
}

func TestLimitsAreOfTheExpectedKind(t *testing.T) {
	layers := enginetest.Shared(t).Engine.Isolation()
	if want := os.Getenv(wantLimits); want != "" && layers.Limits != want {
		t.Fatalf("limits are %q (%s), want %q", layers.Limits, layers.Degraded, want)
	}
	if (layers.Limits == "fallback") != (layers.Degraded != "") {
		t.Errorf("the fallback, and nothing else, must be announced: %+v", layers)
	}
	t.Logf("uid %d, limits by %s", os.Geteuid(), layers.Limits)
}

// An ordinary user and the virtual machine can only read the cache, so this comes first.
func TestRuntimesAreReady(t *testing.T) {
	rig := enginetest.Shared(t)
	for _, language := range guest.Languages {
		if err := language.Install(t.Context(), rig.Tools); err != nil {
			t.Fatal(err)
		}
	}
}

// TestAsOrdinaryUser repeats the containment and limit tests without root.
func TestAsOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Log("the other tests have run as one")
		return
	}
	TestRuntimesAreReady(t)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := usertest.Command(t, self, "-test.v", "-test.run=^Test(Guest|Limit|Fallback|Box|Collector|Strict)", "-test.skip="+flag.Lookup("test.skip").Value.String())
	usertest.Delegate(t, command)
	output, err := command.CombinedOutput()
	if err != nil || !strings.Contains(string(output), "--- PASS: TestLimitsBind") || strings.Contains(string(output), "uid 0,") {
		t.Fatalf("%v\n%s", err, output)
	}
	t.Log(regexp.MustCompile("uid .*").FindString(string(output)))
}

var languages = []engine.Language{engine.Python, engine.Node, engine.Pyodide}

func source(t *testing.T, name string) string {
	t.Helper()
	content, err := testdata.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func toJSON(value any) json.RawMessage {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return encoded
}

// decode returns the result of a run that must have succeeded.
func decode[T any](t *testing.T, x *engine.Execution) (result T) {
	t.Helper()
	if x.Status != engine.StatusOK {
		t.Fatalf("status %s: %+v\nstdout: %.500s\nstderr: %.500s", x.Status, x.Error, x.Stdout, x.Stderr)
	}
	if err := json.Unmarshal(x.Result, &result); err != nil {
		t.Fatalf("result %.200s: %v", x.Result, err)
	}
	return result
}

// call runs one function of a file in testdata.
func call(t *testing.T, rig *enginetest.Rig, sandbox engine.Sandbox, file, function string, arguments map[string]any) *engine.Execution {
	t.Helper()
	return rig.Run(t, engine.Request{
		Sandbox: sandbox, Mode: engine.Function, Arguments: toJSON(arguments), Timeout: 5 * time.Minute,
		Code: source(t, file) + "\nmain = " + function,
	})
}

func stillServes(t *testing.T, rig *enginetest.Rig) {
	t.Helper()
	if got := decode[int](t, rig.Run(t, engine.Request{Code: "6 * 7"})); got != 42 {
		t.Errorf("the next run gave %d", got)
	}
}

// eventually fails the test unless problem comes to return nothing.
func eventually(t *testing.T, problem func() string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		last := problem()
		if last == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(last)
		}
	}
}
