package report

import (
	"strings"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/testkit/enginetest"
)

func newBuilder(t *testing.T, o Options) *Builder {
	t.Helper()
	rig := enginetest.Shared(t)
	b := New(rig.Engine, rig.Store, rig.Tools, o)
	t.Cleanup(b.Close)
	return b
}

func wantCompiles(t *testing.T, b *Builder, code string, parts ...string) {
	t.Helper()
	compiled, err := b.Compile(t.Context(), code)
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		if !strings.Contains(compiled, part) {
			t.Errorf("no %s in:\n%s", part, compiled)
		}
	}
}

func TestCompile(t *testing.T) {
	t.Parallel()
	b := newBuilder(t, Options{})
	wantCompiles(t, b, `import { A } from "@/a"; export default () => <><A n={1}>月</A></>`,
		`require("@/a")`, "React.createElement(React.Fragment", "module.exports", "月")
	wantCompiles(t, b, `const [a] = useState<string>("x")`, `useState("x")`)
	wantCompiles(t, b, `const a = <p>sales > 100</p>`, `"sales > 100"`)
	wantCompiles(t, b, `import unused from "/etc/passwd"`, `require("/etc/passwd")`)
	wantCompiles(t, b, strings.Repeat("<a>", 200)+strings.Repeat("</a>", 200), "createElement")

	_, err := b.Compile(t.Context(), "const a = 1;\nconst é = <p></div>;")
	if got := diagnosticsOf(t, err)[0]; got.Line != 2 || got.Column != 16 || got.Source != "const é = <p></div>;" {
		t.Errorf("got %+v", got)
	}
}

func TestCompilerOutlivesAbsurdSource(t *testing.T) {
	t.Parallel()
	b := newBuilder(t, Options{})
	for _, opening := range []string{"(", "<a>", "!"} {
		_, err := b.Compile(t.Context(), strings.Repeat(opening, 500_000)+"1")
		if got := diagnosticsOf(t, err)[0]; !strings.Contains(got.Message, "nested too deeply") {
			t.Errorf("%s: got %+v", opening, got)
		}
		wantCompiles(t, b, "<p/>", `"p"`)
	}
	_, err := b.Compile(t.Context(), strings.Repeat(" ", b.engine.Limits().CodeBytes+1))
	if fault.KindOf(err) != fault.TooLarge {
		t.Errorf("got %v, want a refusal of its size", err)
	}
}

func TestCompilerReplacesAHelperThatDiedWaiting(t *testing.T) {
	t.Parallel()
	b := newBuilder(t, Options{})
	wantCompiles(t, b, "<p/>")
	first := b.compiler.idle[0]
	wantCompiles(t, b, "<p/>")
	if len(b.compiler.idle) != 1 || b.compiler.idle[0] != first {
		t.Fatal("the helper was not used again")
	}
	// A helper exits when it can't read a request.
	if _, err := first.Conn.Write([]byte("]")); err != nil {
		t.Fatal(err)
	}
	wantCompiles(t, b, "<i/>", `"i"`)
}
