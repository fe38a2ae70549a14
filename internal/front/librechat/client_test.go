package librechat_test

import (
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/devtool"
	"glovebox/internal/testkit/servertest"
)

func TestThePublishedClients(t *testing.T) {
	t.Parallel()
	manifest, lock := testkit.Must(os.ReadFile("testdata/package.json")), testkit.Must(os.ReadFile("testdata/package-lock.json"))
	installed := testkit.Must(devtool.Toolchain().NPM(t.Context(), "librechat-npm", manifest, lock))
	node := testkit.Must(devtool.Toolchain().Node(t.Context()))
	private := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: testkit.Must(x509.MarshalPKCS8PrivateKey(signingKey))})

	cmd := exec.CommandContext(t.Context(), node.HostPath, "--test-reporter=spec", "client.test.cjs")
	// Nothing is inherited, so neither a proxy nor a tracing service hears of it.
	cmd.Dir, cmd.Env = "testdata", []string{
		"NODE_PATH=" + filepath.Join(installed, "node_modules"), "LANGSMITH_TRACING=false",
		"LIBRECHAT_CODE_BASEURL=" + servertest.Shared(t).URL + "/librechat",
		"LIBRECHAT_CODE_API_KEY=" + apiKey, "CODEAPI_JWT_PRIVATE_KEY=" + string(private),
	}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
}
