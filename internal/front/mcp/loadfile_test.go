package mcp_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"glovebox/internal/testkit/servertest"
)

func TestLoadFileStaysInsideTheAllowedFolders(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir+"/real/2024/sales.csv", "day;amount\n03/04/2024;1,5\n")
	write(t, dir+"/second/vague.csv", "day\n03/04/2024\n")
	write(t, dir+"/real/.hidden", "")
	write(t, dir+"/second/targets.csv", "target\n5\n")
	write(t, dir+"/real-private/secret.csv", "canary\n1\n")
	if err := errors.Join(
		os.Symlink("real", dir+"/allowed"),
		os.Symlink("2024/sales.csv", dir+"/real/latest.csv"),
		os.Symlink("../real-private/secret.csv", dir+"/real/relative.csv"),
		os.Symlink(dir+"/real-private", dir+"/real/absolute"),
		syscall.Mkfifo(dir+"/real/pipe.csv", 0o600),
	); err != nil {
		t.Fatal(err)
	}
	h := connect(t, servertest.Start(t, fmt.Sprintf("mcp.allow_dirs = [%q, %q, %q]", dir+"/allowed", dir+"/second", dir+"/later")).Client, "")

	if listing := textOf(h.succeeds(t, "load_file", nil, "2024/", "targets.csv", "later doesn't exist")); strings.Contains(listing, ".hidden") {
		t.Errorf("listed %s", listing)
	}
	h.succeeds(t, "load_file", arguments{"path": "2024"}, "sales.csv")
	h.succeeds(t, "load_file", arguments{"path": "targets.csv"}, "df_targets")
	h.succeeds(t, "load_file", arguments{"path": dir + "/allowed/2024/sales.csv", "dayfirst": true}, "df_sales", "| 2024-04-03 | 1.5 |")
	h.succeeds(t, "load_file", arguments{"path": dir + "/real/latest.csv", "dayfirst": false}, "df_latest", "2024-03-04")
	h.fails(t, "load_file", arguments{"path": "vague.csv"}, "dayfirst=true (3 April 2024)")
	h.succeeds(t, "load_file", arguments{"path": "vague.csv", "locale": "en-GB"}, "2024-04-03", "was read with the day first")
	h.succeeds(t, "load_file", arguments{"path": "vague.csv", "dayfirst": false}, "frame df_vague:", "2024-03-04")
	write(t, dir+"/later/scan.pdf", "%PDF-1.4")
	h.succeeds(t, "load_file", arguments{"path": "scan.pdf"}, "work directory")
	h.succeeds(t, "execute_python", code("open('scan.pdf').read()"), "%PDF-1.4")
	h.fails(t, "load_file", arguments{"path": "missing.csv"}, "there is no file")
	h.fails(t, "load_file", arguments{"path": "pipe.csv"}, "not a regular file")
	for _, path := range []string{
		dir + "/real-private/secret.csv", dir + "/real-private/missing.csv", dir + "/allowed/../real-private/secret.csv", filepath.Dir(dir),
		"../real-private/secret.csv", "..", "relative.csv", dir + "/allowed/absolute", "absolute/secret.csv", "absolute/missing.csv",
	} {
		h.fails(t, "load_file", arguments{"path": path}, "outside the allowed folders")
	}

	connect(t, servertest.Shared(t).Client, "").fails(t, "load_file", arguments{"path": dir + "/second/targets.csv"}, "--allow-dir")
}

func TestLoadedFilesOfOneNameDoNotReplaceEachOther(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	h := connect(t, servertest.Start(t, fmt.Sprintf("mcp.allow_dirs = [%q, %q]", dir+"/first", dir+"/second")).Client, "")
	for i, c := range []struct{ source, name string }{
		{"/first/2023/scan.pdf", "2023/scan.pdf"},
		{"/first/2024/scan.pdf", "2024/scan.pdf"},
		{"/second/2024/scan.pdf", dir[1:] + "/second/2024/scan.pdf"},
	} {
		write(t, dir+c.source, fmt.Sprint("%PDF-1.", i))
		h.succeeds(t, "load_file", arguments{"path": dir + c.source}, fmt.Sprintf("%q", c.name))
	}
	h.succeeds(t, "execute_python", code("from pathlib import Path\n' '.join(sorted(p.read_text() for p in Path().rglob('*.pdf')))"),
		"%PDF-1.0 %PDF-1.1 %PDF-1.2")
}
