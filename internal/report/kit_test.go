package report

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/evanw/esbuild/pkg/api"

	"glovebox/internal/testkit"
)

// The kit's arithmetic and its clock are tested in TypeScript, under Node.
func TestKitUnderNode(t *testing.T) {
	t.Parallel()
	b, _ := setUp(t)
	manifest, lock := readFile(t, "../../web/package.json"), readFile(t, "../../web/package-lock.json")
	packages := testkit.Must(b.tools.NPM(t.Context(), "report-libraries", []byte(manifest), []byte(lock)))
	built := api.Build(api.BuildOptions{
		EntryPoints: []string{"../../web/tests/*.test.ts"}, NodePaths: []string{filepath.Join(packages, "node_modules")},
		Bundle: true, Platform: api.PlatformNode, Outdir: t.TempDir(), Write: true,
	})
	if len(built.Errors) > 0 || len(built.OutputFiles) == 0 {
		t.Fatalf("bundling the tests: %v", built.Errors)
	}
	for _, file := range built.OutputFiles {
		if output, err := exec.CommandContext(t.Context(), "node", file.Path).CombinedOutput(); err != nil {
			t.Errorf("%v\n%.1500s", err, output)
		}
	}
}

func TestLongIntegersBecomeText(t *testing.T) {
	const given = `{"rows": 2, "data": [[9007199254740991,9007199254740992,-1790000000000000101],` +
		`["a\",17900000000000001010,",1.79000000000000001,17900000000000001e2,[1790000000000000102]]]}`
	const want = `{"rows": 2, "data": [[9007199254740991,"9007199254740992","-1790000000000000101"],` +
		`["a\",17900000000000001010,",1.79000000000000001,17900000000000001e2,["1790000000000000102"]]]}`
	if got := string(quoteLongIntegers([]byte(given))); got != want {
		t.Errorf("got %s", got)
	}
}
