package store_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"glovebox/internal/fault"
	"glovebox/internal/store"
	"glovebox/internal/testkit"
	"glovebox/internal/testkit/storetest"
)

const childRole, childDir = "STORE_TEST_ROLE", "STORE_TEST_DIR"

// children are what this binary does when a test starts it again.
var children = map[string]func(dir string){"writer": writeUntilKilled, "filler": fillTheDisk}

func child(t *testing.T, role, dir string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), testkit.Must(os.Executable()))
	cmd.Env = append(os.Environ(), childRole+"="+role, childDir+"="+dir)
	cmd.Stderr = os.Stderr
	return cmd
}

// writeUntilKilled prints the id of each thing that it has stored.
func writeUntilKilled(dir string) {
	s := testkit.Must(store.Open(store.Options{Dir: dir}))
	for range 500 {
		fmt.Println(testkit.Must(putFrame(s, alice, tenKB)).ID)
		fmt.Println(testkit.Must(putAsset(s, alice, tenKB)).ID)
		testkit.Must(0, s.Sweep(context.Background()))
	}
}

func TestKilledProcessesLoseNothingAndLeaveNothing(t *testing.T) {
	dir, ctx := t.TempDir(), t.Context()
	var writers []*exec.Cmd
	var outputs []*bufio.Scanner
	for i := range 4 {
		writers = append(writers, child(t, "writer", dir))
		outputs = append(outputs, bufio.NewScanner(testkit.Must(writers[i].StdoutPipe())))
		check(t, writers[i].Start())
	}
	s := onDisk(t, dir)(store.Options{})
	ours := staged(s, "in use")

	acknowledged := map[string]bool{}
	for i, writer := range writers {
		for range 1 + rand.IntN(20) {
			if !outputs[i].Scan() {
				t.Fatal("a writer failed")
			}
			acknowledged[outputs[i].Text()] = true
		}
		check(t, writer.Process.Kill())
		for outputs[i].Scan() {
			acknowledged[outputs[i].Text()] = true
		}
		if writer.Wait(); writer.ProcessState.ExitCode() > 0 { //nolint:errcheck // it was killed
			t.Fatal("a writer failed")
		}
	}

	check(t, s.Sweep(ctx))
	if left := testkit.Must(os.ReadDir(filepath.Join(dir, "staging"))); len(left) != 1 || !onDiskNow(ours.Name()) {
		t.Errorf("only this process's temporary files should be left: %v", left)
	}
	whole := func(id, content string) {
		if delete(acknowledged, id); content != tenKB {
			t.Errorf("%s has %d bytes", id, len(content))
		}
	}
	for _, frame := range storetest.List(ctx, s.Frames, alice) {
		whole(frame.ID, testkit.Must(frameData(s, alice, frame.ID)))
	}
	for _, asset := range storetest.List(ctx, s.Assets, alice) {
		whole(asset.ID, testkit.Must(fetch(s, asset.URL)))
	}
	if len(acknowledged) > 0 {
		t.Errorf("lost %v", acknowledged)
	}
}

// fillTheDisk prints what happens as a small disk of its own runs out of room, and then of inodes.
func fillTheDisk(dir string) {
	testkit.Must(0, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m,nr_inodes=200"))
	s, ctx := testkit.Must(store.Open(store.Options{Dir: dir})), context.Background()
	before := testkit.Must(putAsset(s, alice, strings.Repeat(tenKB, 60)))
	report := func(err error) { fmt.Println(fault.KindOf(err) == fault.StorageFull, err) }

	report(errorOf(putAsset(s, alice, strings.Repeat(tenKB, 60))))
	file := testkit.Must(s.Stage())
	report(errorOf(io.Copy(file, strings.NewReader(strings.Repeat(tenKB, 60)))))
	file.Discard()
	var err error
	for try := 0; try < 100 && err == nil; try++ {
		_, err = putReport(s, store.Caller{Owner: store.Owner{Tenant: fmt.Sprint(try)}}, "html")
	}
	report(err)
	var disk syscall.Statfs_t
	testkit.Must(0, syscall.Statfs(dir, &disk))
	fmt.Println("room is left:", disk.Bavail*20 >= disk.Blocks && disk.Ffree > 0)

	intact := len(testkit.Must(fetch(s, before.URL))) == 600_000
	testkit.Must(0, s.DeleteAsset(ctx, alice, before.ID))
	testkit.Must(0, s.DeleteTenant(ctx, store.Owner{Tenant: "0"}))
	fmt.Println(intact, errorOf(putAsset(s, alice, strings.Repeat(tenKB, 70))))

	// Another program takes the reserve too.
	_ = os.WriteFile(filepath.Join(dir, "log"), make([]byte, 1<<20), 0o600)
	report(errorOf(putAsset(s, alice, "png")))
	fmt.Println(s.DeleteTenant(ctx, alice.Owner), errorOf(putAsset(s, alice, tenKB)))
}

func TestFullDiskIsAClearErrorThatDamagesNothing(t *testing.T) {
	dir := t.TempDir()
	filler := child(t, "filler", dir)
	filler.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output := string(testkit.Must(filler.Output()))
	if strings.Count(output, "true the disk that holds the data directory is full") != 4 ||
		!strings.Contains(output, "\nroom is left: true\ntrue <nil>\n") || !strings.HasSuffix(output, "\n<nil> <nil>\n") || strings.Contains(output, dir) {
		t.Errorf("got:\n%s", output)
	}
}
