package budget

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

const mib = 1 << 20

func TestClaimsWaitForRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(40*mib, nil) // 30 can be claimed
		first, endFirst := b.Open(t.Context())
		second, endSecond := b.Open(t.Context())
		small, endSmall := b.Open(t.Context())
		defer endSmall()
		if err := Hold(first, 20*mib); err != nil {
			t.Fatal(err)
		}
		granted := make(chan error, 1)
		go func() { granted <- Hold(second, 1<<40) }()
		if synctest.Wait(); len(granted) > 0 {
			t.Fatal("two claims were together above the budget")
		}
		if err := Hold(small, freeBytes); err != nil {
			t.Errorf("a small claim: %v", err)
		}
		// Were its first claim kept while it waited for more, neither would ever go on.
		impatient, cancel := context.WithTimeout(first, time.Minute)
		defer cancel()
		if err := Hold(impatient, 25*mib); !errors.Is(err, context.DeadlineExceeded) || <-granted != nil || b.Used() != 30*mib/4*3 {
			t.Errorf("a larger claim gave %v, with %d bytes in use", err, b.Used())
		}
		endSecond()
		endFirst()
		if err := Hold(first, 10*mib); err != nil || b.Used() != 0 {
			t.Errorf("after its request had ended, a claim gave %v and kept %d bytes", err, b.Used())
		}
	})
}

type tempFile struct{ *os.File }

func (f tempFile) Discard() {
	f.Close()
	os.Remove(f.Name())
}

func TestASpoolReturnsWhatWasWritten(t *testing.T) {
	dir := t.TempDir()
	b := New(8*pageSize, func() (File, error) {
		file, err := os.CreateTemp(dir, "")
		return tempFile{file}, err
	})
	rapid.Check(t, func(t *rapid.T) {
		spool, want := b.NewSpool(), []byte{}
		for i, size := range rapid.SliceOfN(rapid.SampledFrom([]int{0, 1, 999, pageSize - 1, pageSize, 2*pageSize + 7}), 0, 6).Draw(t, "sizes") {
			part := bytes.Repeat([]byte{byte(i), 'a', 'b'}, size)[:size]
			reader, err := spool.Append(bytes.NewReader(part))
			if got, _ := io.ReadAll(reader); err != nil || !bytes.Equal(got, part) {
				t.Fatalf("part %d came back with %d of %d bytes: %v", i, len(got), size, err)
			}
			want = append(want, part...)
		}
		if got, err := spool.Bytes(); err != nil || !bytes.Equal(got, want) || b.Used() > 2*pageSize {
			t.Fatalf("got %d of %d bytes, with %d in memory: %v", len(got), len(want), b.Used(), err)
		}
		spool.Close()
		if left, _ := os.ReadDir(dir); b.Used() != 0 || len(left) > 0 {
			t.Fatalf("%d bytes and %d files are left", b.Used(), len(left))
		}
	})
}

func TestASpoolNeedsNoDiskWhileMemoryLasts(t *testing.T) {
	full := errors.New("the disk is full")
	b := New(4*mib, func() (File, error) { return nil, full })
	if n, err := b.NewSpool().Write(make([]byte, 2*mib)); n != mib+pageSize || !errors.Is(err, full) {
		t.Errorf("wrote %d bytes: %v", n, err)
	}
	for deadline := time.Now().Add(time.Minute); b.Used() > 0; runtime.GC() {
		if time.Now().After(deadline) {
			t.Fatal("a spool that was dropped kept its memory")
		}
	}
}
