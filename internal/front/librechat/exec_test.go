package librechat_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestPrograms(t *testing.T) {
	args := []string{"it's", "$two words"}
	for name, c := range map[string]struct {
		request              object
		stdout, stderr, made string
	}{
		"Python's arguments":     {request: object{"lang": "py", "code": "import sys\nprint(sys.argv[1:])\n'no result'", "args": args}, stdout: `["it's", '$two words']` + "\n"},
		"JavaScript's arguments": {request: object{"lang": "js", "code": "console.log(process.argv.slice(2).join('|'))", "args": args}, stdout: "it's|$two words\n"},
		"the shell's arguments":  {request: object{"lang": "bash", "code": `echo "$#|$1|$2"`, "args": args}, stdout: "2|it's|$two words\n"},
		"TypeScript":             {request: object{"lang": "ts", "code": "import fs from 'fs'\nconst n: string = 'a.txt'\nfs.writeFileSync(n, '')"}, made: "a.txt"},
		"a failure keeps its files": {
			request: object{"lang": "bash", "code": "touch kept; printf oops >&2; exit 3"}, stderr: "oops\nExitStatus: the shell exited with status 3", made: "kept",
		},
		"a timeout":              {request: object{"lang": "py", "code": "import time; time.sleep(60)", "timeout": 50}, stderr: "time limit of 50ms"},
		"a timeout past the cap": {request: object{"lang": "bash", "code": "echo 1", "timeout": 1e30}, stdout: "1\n"},
		"too much output":        {request: object{"lang": "bash", "code": "seq 100000 >&2"}, stderr: "stderr was cut at the server's limit"},
		"a bad argument":         {request: object{"lang": "py", "code": "1", "args": []string{"\x00"}}, stderr: "not run: args can't contain NUL"},
		"a name that leads out": {
			request: object{"lang": "bash", "code": "echo ran", "files": []file{{Name: "../x"}}}, stdout: "ran\n", stderr: `"../x" is not in /mnt/data`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := run(t, as(t, "ada"), c.request)
			if got.Stdout != c.stdout || !strings.Contains(got.Stderr, c.stderr) || c.stderr == "" && got.Stderr != "" || got.made() != c.made {
				t.Errorf("got %.500v", got)
			}
		})
	}
	as(t, "ada").Post(t, "/exec", `{"code": "1"}`).Want(t, http.StatusBadRequest, "lang is required")
}

func TestEachFigureComesBackOnce(t *testing.T) {
	c := as(t, "painter")
	earlier := upload(t, c, "", "figure-1.png", "from an earlier call")
	got := run(t, c, object{"lang": "py", "files": []file{earlier}, "code": `import os, matplotlib.pyplot as plt
plt.plot([1, 2]); plt.savefig("/mnt/data/saved.png"); plt.show()
plt.plot([2, 1]); plt.show()
plt.plot([3, 1]); plt.savefig("scratch.png"); os.remove("scratch.png")`})
	if got.made() != "saved.png figure-2.png" {
		t.Fatalf("got %+v", got)
	}
	c.Get(t, "/download/"+got.Files[1].path()).Want(t, http.StatusOK, "\x89PNG")
}

func TestAChangedFileIsANewOne(t *testing.T) {
	c := as(t, "editor")
	older, newer := upload(t, c, "", "log.txt", "older\n"), upload(t, c, "", "/mnt/data/log.txt", "newer\n")
	got := run(t, c, object{"lang": "bash", "code": "echo more >> log.txt", "files": []file{older, newer}})
	if len(got.Files) != 1 || got.made() != "log.txt" {
		t.Fatalf("got %+v", got)
	}
	for f, want := range map[file]string{got.Files[0]: "newer\nmore\n", newer: "newer\n"} {
		if content := c.Get(t, "/download/"+f.path()).Body; string(content) != want {
			t.Errorf("got %q, want %q", content, want)
		}
	}
}

func TestAFullQuotaCostsOnlyTheFile(t *testing.T) {
	as(t, "hoarder").Post(t, "/exec", object{"lang": "bash", "code": "head -c 2000000 /dev/zero > large; echo 1 | tee small"}).Want(t, http.StatusOK,
		`"stdout":"1\n"`, "large was not delivered", `"name":"small"`, `"status":"partial","attempted":2,"delivered":1,"failed":1`)
}

func TestOfFilesThatCollideTheLaterWins(t *testing.T) {
	c := as(t, "collider")
	stored := upload(t, c, "", "stored", "text")
	at := func(name string) file { f := stored; f.Name = name; return f }
	gone := file{ID: "gone", Name: "a"}
	for _, want := range []struct {
		files          []file
		stdout, stderr string
	}{
		{[]file{at("a"), at("a/b/c"), at("d")}, "./a/b/c\n./d\n", ""},
		{[]file{at("a/b/c"), at("a")}, "./a\n", ""},
		{[]file{gone, at("a")}, "./a\n", ""},
		{[]file{at("a"), gone}, "", `glovebox: "a" is not in /mnt/data: it may have expired or been deleted` + "\n"},
	} {
		if got := run(t, c, object{"lang": "bash", "code": "find . -type f | sort", "files": want.files}); got.Stdout != want.stdout || got.Stderr != want.stderr {
			t.Errorf("%+v gave %+v", want.files, got)
		}
	}
	stored.Batch = strings.Repeat("x", 1<<20)
	c.Post(t, "/exec", object{"lang": "bash", "code": "true", "files": []file{stored}}).Want(t, http.StatusOK, "not run: the names and ids")
}
