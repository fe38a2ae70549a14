package jail

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// namespaces are those of which every guest has its own.
var namespaces = []string{"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}

// outside is what a template has, and so what its guests must have left behind.
type outside struct {
	namespaces map[string]uint64
	filters    int64 // a container's seccomp filters, which guests inherit
}

func observe(process pidfd) (outside, error) {
	dir, err := process.procDir()
	if err != nil {
		return outside{}, err
	}
	status, err := kernfs.Read(dir + "/status")
	if err != nil {
		return outside{}, err
	}
	// A fork keeps one thread, and the locks that the others held.
	if threads := kernfs.Field(status, "Threads"); threads != "1" {
		return outside{}, fmt.Errorf("the template has %s threads, and can fork safely only with one", threads)
	}
	ids, err := namespaceIDs(dir)
	return outside{ids, kernfs.Number(kernfs.Field(status, "Seccomp_filters"))}, err
}

func namespaceIDs(dir string) (map[string]uint64, error) {
	ids := make(map[string]uint64, len(namespaces))
	for _, name := range namespaces {
		var stat unix.Stat_t
		if err := unix.Stat(dir+"/ns/"+name, &stat); err != nil {
			return nil, fmt.Errorf("look at the %s namespace: %w", name, err)
		}
		ids[name] = stat.Ino
	}
	return ids, nil
}

// verify checks, by the kernel's account, that the process at dir in /proc is confined.
func (o outside) verify(dir string, guest identity) error {
	ids, err := namespaceIDs(dir)
	if err != nil {
		return err
	}
	for name, id := range ids {
		if id == o.namespaces[name] {
			return fmt.Errorf("the guest is still in the template's %s namespace", name)
		}
	}
	status, err := kernfs.Read(dir + "/status")
	if err != nil {
		return err
	}
	const none = "0000000000000000"
	for field, want := range map[string]string{
		"Uid":    strings.TrimSpace(strings.Repeat(strconv.Itoa(guest.UID)+"\t", 4)),
		"CapInh": none, "CapPrm": none, "CapEff": none, "CapBnd": none, "CapAmb": none,
		"NoNewPrivs":      "1",
		"Seccomp_filters": strconv.FormatInt(o.filters+1, 10),
	} {
		if got := kernfs.Field(status, field); got != want {
			return fmt.Errorf("the guest's %s is %q, not %q", field, got, want)
		}
	}
	return nil
}
