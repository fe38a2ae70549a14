package e2b_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/servertest"
)

func testdata(name string) []byte { return testkit.Must(os.ReadFile(filepath.Join("testdata", name))) }

// runClient gives a program nothing of this process's environment, so that an SDK knows no server but the test's.
func runClient(t *testing.T, program string, args ...string) {
	t.Helper()
	url := servertest.Shared(t).URL
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env = []string{
		"E2B_API_URL=" + url, "E2B_SANDBOX_URL=" + url, "E2B_API_KEY=" + key, "E2B_DOMAIN=localhost",
		"HF_HUB_OFFLINE=1", "HF_HUB_DISABLE_TELEMETRY=1", "HOME=" + t.TempDir(),
	}
	output, err := cmd.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Fatal(err)
	}
}

func TestPythonSDK(t *testing.T) {
	t.Parallel()
	python, err := devtool.Venv(t.Context(), "e2b-python", string(testdata("python.lock")), "e2b_code_interpreter, pytest, smolagents")
	if err != nil {
		t.Fatal(err)
	}
	runClient(t, python, "-B", "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "-p", "no:anyio", "testdata")
}

func TestJavaScriptSDK(t *testing.T) {
	t.Parallel()
	installed, err := devtool.Toolchain().NPM(t.Context(), "e2b-npm", testdata("package.json"), testdata("package-lock.json"))
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.Symlink(filepath.Join(installed, "node_modules"), filepath.Join(dir, "node_modules")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "sdk.test.mjs"), testdata("sdk.test.mjs"), 0o600); err != nil {
		t.Fatal(err)
	}
	runClient(t, testkit.Must(devtool.Toolchain().Node(t.Context())).HostPath, filepath.Join(dir, "sdk.test.mjs"))
}
