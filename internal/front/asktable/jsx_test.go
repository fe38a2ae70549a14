package asktable_test

import (
	"net/http"
	"strings"
	"testing"

	"glovebox/internal/testkit/servertest"
)

func TestJSX(t *testing.T) {
	s := servertest.Shared(t)
	compile := func(code string) servertest.Reply { return s.Post(t, "/jsx", map[string]string{"code": code}) }
	compile("const a = 1;\nconst b = <p></div>;").Want(t, http.StatusBadRequest, `{"error":"line 2, column 16: `)
	compile(strings.Repeat("[", 100_000)).Want(t, http.StatusBadRequest, "nested too deeply")
	compile(strings.Repeat(" ", 5<<20)).Want(t, http.StatusRequestEntityTooLarge, `{"error":`, "limits.code")
	s.Post(t, "/jsx", map[string]int{"code": 1}).Want(t, http.StatusBadRequest, `{"error":`)
	s.Post(t, "/jsx", map[string]int{}).Want(t, http.StatusBadRequest, `{"error":`)

	// What comes back runs as a CommonJS module.
	var reply struct{ CompiledCode string }
	compile(`import { Chart } from "@/kit"; export default () => <Chart n={1 + 1}>x</Chart>`).Want(t, http.StatusOK).Decode(t, &reply)
	s.Post(t, "/v1/run", map[string]any{
		"language": "nodejs", "variables": map[string]string{"compiled": reply.CompiledCode},
		"code": `const loaded = { exports: {} };
			new Function("module", "require", "React", compiled)(loaded, (path) => ({ Chart: path }), { createElement: Array.of.bind(Array) });
			loaded.exports.default()`,
	}).Want(t, http.StatusOK, `"result":["@/kit",{"n":2},"x"]`)
}
