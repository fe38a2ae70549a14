package snapshot_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"reflect"
	"testing"
	"time"

	"glovebox/internal/engine/snapshot"
	"glovebox/internal/jail"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
)

func newChunks(t *testing.T, s *store.Store) *store.Chunks {
	chunks := s.Chunks(store.Owner{Key: "test"}, "ses_test")
	t.Cleanup(func() {
		chunks.Mark()
		chunks.Forget(nil)
	})
	return chunks
}

func openStore(tb testing.TB) *store.Store {
	s := testkit.Must(store.Open(store.Options{Dir: tb.TempDir()}))
	tb.Cleanup(func() { _ = s.Close() })
	return s
}

// Whatever names, attributes, times and content code gives its files, they come back the same.
func FuzzState(f *testing.F) {
	s := openStore(f)
	const today = 1_700_000_000
	f.Add("销售.csv", "", "origin", "<upload>", int64(today), []byte("a,b\n"), uint16(1))
	f.Add("caf\xe9", "\xff", "", "", int64(-1), []byte{}, uint16(0))
	f.Add("a", "b", "digest", "\x00\x9f\xfe", int64(today), []byte("sixteen bytes..."), uint16(4096))
	f.Add("a", "b", "\xe9", "c", int64(today), []byte("seventeen bytes.."), uint16(4096))
	f.Add("a", "b", "c", "d", int64(today*1000), []byte("x"), uint16(1)) // milliseconds, given as seconds
	f.Add("a", "b", "c", "d", int64(math.MinInt64), []byte("x"), uint16(1))
	f.Fuzz(func(t *testing.T, name, target, attribute, value string, seconds int64, text []byte, repeats uint16) {
		chunks := newChunks(t, s)
		contents := [][]byte{text, bytes.Repeat(text[:min(len(text), 80)], int(repeats)), []byte(value)}
		w := snapshot.NewWriter(chunks)
		var blobs []*snapshot.Blob
		for _, content := range contents {
			blobs = append(blobs, w.Begin())
			testkit.Must(w.ReadFrom(bytes.NewReader(content)))
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		state := func() *snapshot.State {
			made := &snapshot.State{Omitted: []string{"/tmp/plain", "/tmp/" + name}}
			for _, blob := range blobs {
				made.Files = append(made.Files, snapshot.File{
					Entry:   jail.Entry{Path: "/work/" + name, Target: target, Modified: time.Unix(seconds, int64(repeats)).UTC()},
					Content: *blob, Attributes: jail.Attributes{"plain": "text", attribute: value},
				})
			}
			return made
		}
		given := state()
		manifest, err := given.Encode(chunks)
		if err != nil {
			t.Fatal(err)
		}
		got, err := snapshot.Decode(t.Context(), chunks, manifest)
		if want := state(); err != nil || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(given, want) {
			t.Fatalf("%#v came back as %#v, %v", want, got, err)
		}
		reader := snapshot.NewReader(t.Context(), chunks)
		for i, file := range got.Files {
			if content, err := io.ReadAll(reader.Open(file.Content)); err != nil || !bytes.Equal(content, contents[i]) {
				t.Errorf("file %d of %d bytes came back with %d others, %v", i, len(contents[i]), len(content), err)
			}
		}
	})
}

func TestAPieceOutsideItsChunkIsDamage(t *testing.T) {
	chunks := newChunks(t, openStore(t))
	name := testkit.Must(chunks.Add([]byte("four")))
	for _, piece := range []snapshot.Piece{
		{Chunk: name, Size: 5}, {Chunk: name, Offset: -1, Size: 1}, {Chunk: name, Offset: math.MaxInt, Size: 1}, {Chunk: "00", Size: 1}, {Size: 1},
	} {
		if got, err := snapshot.NewReader(t.Context(), chunks).From(snapshot.Blob{&piece}, 0); !errors.Is(err, store.ErrDamagedChunk) {
			t.Errorf("%+v gave %q, %v", piece, got, err)
		}
	}
}
