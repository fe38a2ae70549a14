package trust

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
	"glovebox/internal/testkit/enginetest"
)

func TestCollectorSaysWhatItCannotReach(t *testing.T) {
	for _, code := range []string{
		`os.makedirs("d/" * 40); open("d/" * 40 + "f", "w").close()`,
		`open("f", "w").close(); os.chmod("f", 0)`,
		`os.mkdir("d"); open("d/f", "w").close(); os.chmod("d", 0)`,
		`os.mkdir("d"); open("d/f", "w").close(); os.chmod("d", 0o400)`,
	} {
		// Root reads what an ordinary user can't.
		x := enginetest.Shared(t).Run(t, engine.Request{Code: "import os\n" + code})
		if x.Status != engine.StatusOK || x.Truncated == (len(x.Files) == 1) {
			t.Errorf("%s: %s with %d files, and truncated is %t", code, x.Status, len(x.Files), x.Truncated)
		}
	}
}

func TestCollectorTakesOnlyRegularFiles(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte(canary), 0o644); err != nil {
		t.Fatal(err)
	}
	session := enginetest.Shared(t).Session(t, engine.Sandbox{})
	x, err := session.Run(t.Context(), engine.Request{Inline: true, Variables: toJSON(map[string]string{"secret": secret}), Code: `
import os, socket
os.symlink(secret, "link")
os.symlink(os.path.dirname(secret), "folder")
os.symlink("loop", "loop")
os.symlink("../data", "sibling")
os.mkfifo("fifo")
socket.socket(socket.AF_UNIX).bind("socket")
with open("sparse", "wb") as f: f.truncate(1 << 40)
for name in (b"line\nbreak", b"\xff.txt", b"-rf", b"..dots", b"<script>.html"):
    with open(name, "w") as f: f.write("odd")
os.makedirs("/".join("d" * 200))
1`})
	if err != nil {
		t.Fatal(err)
	}
	decode[int](t, x)
	var names []string
	for _, file := range x.Files {
		names = append(names, file.Name)
		if string(enginetest.Content(file)) != "odd" {
			t.Errorf("%q holds %.40q", file.Name, enginetest.Content(file))
		}
	}
	if want := []string{"-rf", "..dots", "<script>.html", "line\nbreak", "\ufffd.txt"}; !slices.Equal(names, want) || !x.Truncated {
		t.Errorf("files are %q and truncated is %t, want %q and the sparse file cut", names, x.Truncated, want)
	}

	for _, name := range []string{"link", "folder/secret", "loop", "fifo", "socket", "sparse", "sibling", "../data", secret, "d"} {
		if file, err := session.OpenFile(t.Context(), name); fault.KindOf(err) == fault.Internal {
			file.Close()
			t.Errorf("opening %q gave %v", name, err)
		}
	}
	if _, err := session.PutFile(t.Context(), "folder/secret", strings.NewReader("x")); fault.KindOf(err) != fault.Invalid {
		t.Errorf("writing through a linked folder gave %v", err)
	}
	if _, err := session.PutFile(t.Context(), "link", strings.NewReader("x")); err != nil {
		t.Errorf("replacing a link gave %v", err)
	}
	_ = session.DeleteFile(t.Context(), "folder/secret") // what matters is below
	if content, _ := os.ReadFile(secret); !bytes.Equal(content, []byte(canary)) {
		t.Errorf("the host's file now holds %q", content)
	}
}

const forger = `
import json, os, struct, time
def send(body=b"", **header):
    head = json.dumps(header).encode()
    data = struct.pack("<II", len(head), len(body)) + head + body
    while data: data = data[os.write(3, data):]
def call(**header):
    send(**header)
    size, _ = struct.unpack("<II", os.read(3, 8))
    return json.loads(os.read(3, size))
`

func TestGuestGarbageEndsOnlyItsRun(t *testing.T) {
	rig := enginetest.Shared(t)
	for name, c := range map[string]struct {
		code   string
		status engine.Status
	}{
		"noise":              {`os.write(3, b"\xfe" * 4096); time.sleep(60)`, engine.StatusCrashed},
		"a broken header":    {`os.write(3, struct.pack("<II", 2, 0) + b"{]"); time.sleep(60)`, engine.StatusCrashed},
		"an unknown type":    {`send(type="shutdown"); time.sleep(60)`, engine.StatusCrashed},
		"a script as image":  {`send(b"<script>", type="image"); time.sleep(60)`, engine.StatusCrashed},
		"a result not JSON":  {`send(b'1, "status": "x"', type="done"); time.sleep(60)`, engine.StatusCrashed},
		"a bottomless value": {`send(b"[" * 100_000 + b"]" * 100_000, type="done"); time.sleep(60)`, engine.StatusCrashed},
		"half a message":     {`os.write(3, struct.pack("<II", 100, 0) + b"{"); os.kill(os.getpid(), 19)`, engine.StatusTimeout},
		"a closed channel":   {`os.close(3); os.kill(os.getpid(), 19)`, engine.StatusTimeout},
		"unread replies":     {`while True: send(type="load_frame", name="x")`, engine.StatusTimeout},
		"a flood of images":  {`while True: send(b"\x89PNG\r\n\x1a\n", type="image")`, engine.StatusTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			request := engine.Request{Code: forger + c.code, Transient: true, Timeout: time.Minute}
			if c.status == engine.StatusTimeout {
				request.Timeout = 200 * time.Millisecond
			}
			if x := rig.Run(t, request); x.Status != c.status || len(x.Images) > rig.Engine.Limits().Images {
				t.Errorf("status %s with %d images: %+v", x.Status, len(x.Images), x.Error)
			}
			stillServes(t, rig)
		})
	}
}

func TestGuestCannotForgeFrames(t *testing.T) {
	rig := enginetest.Shared(t)
	notGiven := decode[string](t, rig.Run(t, engine.Request{
		Timeout: 5 * time.Minute, Code: "import pandas as pd\nsave_dataframe(pd.DataFrame({'a': [1]}), 'one')",
	}))
	x := rig.Run(t, engine.Request{Timeout: 5 * time.Minute, Variables: toJSON(map[string]string{"other": notGiven}), Code: forger + `
import pyarrow as pa
sink = pa.BufferOutputStream()
table = pa.table({"text": ["a", "bb", "ccc"]})
with pa.ipc.new_file(sink, table.schema) as writer: writer.write(table)
good = sink.getvalue().to_pybytes()
bad_offsets = good.replace(struct.pack("<4i", 0, 1, 3, 6), struct.pack("<4i", 0, 1 << 30, 3, 6))
assert bad_offsets != good
replies = [call(type="load_frame", name=name, format="arrow") for name in (other, "../" + other)]
for data in (b"junk", good[:-20], bad_offsets):
    send(data, type="output", name="frame")
    replies.append(call(type="save_frame", format="arrow"))
[reply for reply in replies if "error" not in reply]`})
	if accepted := decode[[]any](t, x); len(accepted) > 0 || len(x.Frames) > 0 {
		t.Errorf("the server accepted %v", accepted)
	}
}
