package engine_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"glovebox/internal/engine"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/enginetest"
	"glovebox/internal/testkit/storetest"
)

func names(outputs []engine.Output) (all []string) {
	for _, o := range outputs {
		all = append(all, o.Name)
	}
	return all
}

func wantWarning(t *testing.T, x *engine.Execution, words ...string) {
	t.Helper()
	if !slices.ContainsFunc(x.Warnings, func(warning string) bool {
		return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(warning, word) })
	}) {
		t.Errorf("no warning has %q: %q", words, x.Warnings)
	}
}

func TestAFullStoreLosesNoWork(t *testing.T) {
	rig := enginetest.NewWithStore(t, store.Options{Quota: store.Quota{KeyBytes: 100_000}})
	filler := testkit.Must(rig.Store.PutAsset(t.Context(), enginetest.Caller, "filler", "text/plain", strings.NewReader(strings.Repeat("x", 99_000))))
	const work = `
import os
from PIL import Image
kept = 7
Image.frombytes("L", (64, 64), os.urandom(4096)).show()
with open("out.txt", "w") as f: f.write("y" * 5000)
print("done")
kept`
	s := rig.Session(t, engine.Sandbox{})
	for _, x := range []*engine.Execution{cell(t, s, work), rig.Run(t, engine.Request{Code: work})} {
		if result(t, x) != "7" || x.Stdout != "done\n" || x.Restarted || len(x.Images)+len(x.Files) > 0 {
			t.Errorf("got %+v", x)
		}
		wantWarning(t, x, "figure-1.png", "quota")
		wantWarning(t, x, "out.txt", "quota")
	}

	inline := rig.Run(t, engine.Request{Code: work, Inline: true})
	if len(inline.Images) != 1 || len(inline.Files) != 1 || inline.Files[0].URL != "" || len(enginetest.Content(inline.Files[0])) != 5000 {
		t.Errorf("a caller that takes content got %+v", inline)
	}
	wantWarning(t, inline, "out.txt", "no URL")

	if err := rig.Store.DeleteAsset(t.Context(), enginetest.Caller, filler.ID); err != nil {
		t.Fatal(err)
	}
	sleep(t, s) // or a save that met the full quota would still be warned of
	if x := cell(t, s, "kept"); result(t, x) != "7" || !slices.Equal(names(x.Files), []string{"out.txt"}) || len(x.Warnings) > 0 {
		t.Errorf("with room again: %+v", x)
	}
	if x := cell(t, s, "kept"); len(x.Files) > 0 {
		t.Errorf("%v was offered twice", names(x.Files))
	}
}

func TestFilesPastTheLimitAreNamedAndOfferedAgain(t *testing.T) {
	rig := enginetest.New(t, func(o *engine.Options) { o.Limits.Files, o.Limits.Images = 2, 1 })
	s := rig.Session(t, engine.Sandbox{})
	x := cell(t, s, "from PIL import Image\nfor n in range(5): open(str(n), 'w').close(); Image.new('L', (1, n + 1)).show()")
	if !x.Truncated || len(x.Warnings) != 4 {
		t.Errorf("truncated is %t, with the warnings %q", x.Truncated, x.Warnings)
	}
	wantWarning(t, x, "4 was not delivered", "limits.files", "next call")
	wantWarning(t, x, "figure-2.png", "limits.images")
	if got := fmt.Sprint(names(x.Files), names(cell(t, s, "").Files), names(cell(t, s, "").Files), names(cell(t, s, "").Files)); got != "[0 1] [2 3] [4] []" {
		t.Errorf("four calls gave the files %s", got)
	}
}

func TestOutputsThatNobodyWantsAreNotKept(t *testing.T) {
	rig := enginetest.New(t)
	const code = "open('a', 'w').write('1'); open('out/b', 'w').write('2')"
	x := rig.Run(t, engine.Request{Code: code, Transient: true, OutputDir: "out"})
	if !slices.Equal(names(x.Files), []string{"out/b"}) || string(enginetest.Content(x.Files[0])) != "2" {
		t.Errorf("with a directory for outputs, the files are %v", names(x.Files))
	}
	if x := rig.Run(t, engine.Request{Code: code, DropOutputs: true, OutputDir: "out"}); len(x.Files) > 0 || x.Error != nil {
		t.Errorf("dropped, the files are %v: %v", names(x.Files), x.Error)
	}
	if stored := storetest.List(t.Context(), rig.Store.Assets, enginetest.Caller); len(stored) > 0 {
		t.Errorf("the store has %v", stored)
	}
}
