package api_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"glovebox/internal/servertest"
)

func TestTheManualsExamples(t *testing.T) {
	for _, page := range []string{"api", "files"} {
		t.Run(page, func(t *testing.T) { runExamples(t, page) })
	}
}

// A page's examples are one script. A comment after a command is part of what it prints.
func runExamples(t *testing.T, name string) {
	page, err := os.ReadFile("../../../docs/" + name + ".md")
	if err != nil {
		t.Fatal(err)
	}
	var script strings.Builder
	for _, example := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllSubmatch(page, -1) {
		script.Write(example[1])
	}
	bash := exec.CommandContext(t.Context(), "bash", "-e", "-c", script.String())
	bash.Dir, bash.Env = t.TempDir(), append(os.Environ(), "GLOVEBOX_URL="+servertest.Shared(t).URL, "no_proxy=*")
	output, err := bash.CombinedOutput()
	promises := regexp.MustCompile("(?m)^# (.*)$").FindAllStringSubmatch(script.String(), -1)
	if err != nil || len(promises) == 0 {
		t.Fatalf("%v, with %d promises:\n%s", err, len(promises), output)
	}
	rest := string(output)
	for _, promise := range promises {
		var kept bool
		if _, rest, kept = strings.Cut(rest, promise[1]); !kept {
			t.Fatalf("the output lacks %s:\n%s", promise[1], output)
		}
	}
}
