package ragflow

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"glovebox/internal/testkit/devtool"
)

var literalSeeds = []string{
	`null`, `[true, false, null]`, `[]`, `[1]`, `[[1]]`, `{}`, `{"b": 1, "a": {"": []}}`,
	`123456789012345678901234567890`, `-0`, `-0.0`, `1E5`, `1e-7`, `"42"`, `"[1, 2]"`,
	`"it's \"so\" \\"`, `"\\' + str(1) + '"`, `"'''"`, `"\u0000\n\r\t\u007f\u0085\u2028\ufeff"`, `"好 🙂 \udb40\udc01"`, `"{x} \\N{DASH}"`,
}

// FuzzPythonLiteral checks that, whatever the JSON, the text is made only of tokens that can't run anything.
func FuzzPythonLiteral(f *testing.F) {
	for _, seed := range literalSeeds {
		f.Add([]byte(seed), true)
	}
	const str = `'(?:[^'\\\x00-\x1f]|\\(?:['\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U[0-9a-f]{8}))*'`
	const atom = `(?:` + str + `|-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|None|True|False|\[\]|\{\})`
	const item = `[\[{]*` + atom + `[\]}]*`
	const items = item + `(?:[,:] ` + item + `)*`
	inert := regexp.MustCompile(`\A(?:` + items + `|\((?:` + items + `,?)?\))\z`)
	f.Fuzz(func(t *testing.T, value []byte, tuple bool) {
		text, err := pythonLiteral(value, tuple)
		if (err == nil) != json.Valid(value) || err == nil && !inert.MatchString(text) {
			t.Fatalf("%q became %q, %v", value, text, err)
		}
	})
}

// readBack reads each literal in both of the ways that RAGFlow's clients do. The data is this test's own.
const readBack = `
import ast, json, sys
def second_generation(text):
    try:
        return json.loads(text.strip())
    except ValueError:
        return ast.literal_eval(text.strip())
count = 0
for line in sys.stdin.buffer:
    value, as_tuple, literal = json.loads(line)
    if as_tuple and isinstance(value, list):
        value = tuple(value)
    for read in (eval, second_generation):
        assert repr(read(literal)) == repr(value), (literal, value)
    count += 1
print(count)
`

func TestPythonReadsTheLiteralBack(t *testing.T) {
	values := append([]string{strings.Repeat("[", 199) + strings.Repeat("]", 199)}, literalSeeds...)
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		text, err := json.Marshal(randomValue(random, 4))
		if err != nil {
			t.Fatal(err)
		}
		values = append(values, string(text))
	}
	var lines bytes.Buffer
	for _, value := range values {
		for _, tuple := range []bool{false, true} {
			literal, err := pythonLiteral([]byte(value), tuple)
			if err == nil {
				err = json.NewEncoder(&lines).Encode([]any{json.RawMessage(value), tuple, literal})
			}
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	if got := RunPython(t, readBack, &lines); got != strconv.Itoa(2*len(values)) {
		t.Fatalf("Python read back %s values", got)
	}
}

// RunPython runs a test's own script on the host, as RAGFlow's process would be.
func RunPython(t *testing.T, script string, stdin io.Reader, arguments ...string) string {
	t.Helper()
	python, err := devtool.Toolchain().Python(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python.HostPath, append([]string{"-I", "-B", "-c", script}, arguments...)...)
	cmd.Stdin = stdin
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return strings.TrimSpace(string(output))
}

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(4 + 2*min(depth, 1)); kind {
	case 0:
		return []any{nil, true, false, r.Int64() - r.Int64()}[r.IntN(4)]
	case 1:
		return r.NormFloat64() * []float64{1e-300, 1, 1e300}[r.IntN(3)]
	case 2, 3:
		return randomText(r)
	case 4:
		list := make([]any, r.IntN(4))
		for i := range list {
			list[i] = randomValue(r, depth-1)
		}
		return list
	default:
		object := map[string]any{}
		for range r.IntN(4) {
			object[randomText(r)] = randomValue(r, depth-1)
		}
		return object
	}
}

func randomText(r *rand.Rand) string {
	text := make([]rune, r.IntN(8))
	for i := range text {
		text[i] = []rune{'\'', '\\', '"', r.Int32N(0x100), r.Int32N(0x3000), r.Int32N(0x110000)}[r.IntN(6)]
	}
	return string(text)
}
