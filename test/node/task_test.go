package node

import (
	"os"
	"path/filepath"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/testkit/enginetest"
)

func TestTasks(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "double.js")
	const code = `exports.run = async (n) => { if (n < 0) throw Object.assign(Error("too small"), { name: "Refusal" }); return n * 2 }`
	if err := os.WriteFile(file, []byte(code), 0o644); err != nil {
		t.Fatal(err)
	}
	double := func(n int) (result int, err error) {
		task := engine.Task{Language: engine.Node, Name: "double.js", Params: n, Inputs: map[string]string{"double.js": file}}
		err = enginetest.Shared(t).Engine.RunTask(t.Context(), enginetest.Caller.Owner, task, &result)
		return result, err
	}
	if result, err := double(21); result != 42 || err != nil {
		t.Errorf("got %d, %v", result, err)
	}
	if _, err := double(-1); fault.KindOf(err) != fault.Invalid || err.Error() != "too small" {
		t.Errorf("got %v", err)
	}
}
