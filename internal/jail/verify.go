package jail

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

// namespaces are those of which every jail has its own.
var namespaces = []string{"user", "mnt", "pid", "net", "ipc", "uts", "cgroup"}

// facts are what the kernel says of a process.
type facts struct {
	status     string // the text of /proc/PID/status
	namespaces map[string]uint64
}

func inspect(dir string) (facts, error) {
	ids := make(map[string]uint64, len(namespaces))
	for _, name := range namespaces {
		var stat unix.Stat_t
		if err := unix.Stat(dir+"/ns/"+name, &stat); err != nil {
			return facts{}, fmt.Errorf("look at the %s namespace: %w", name, err)
		}
		ids[name] = stat.Ino
	}
	status, err := kernfs.Read(dir + "/status")
	return facts{status, ids}, err
}

func (f facts) number(field string) int64 { return kernfs.Number(kernfs.Field(f.status, field)) }

// innermost returns a number of the process's as its own PID namespace has it.
func (f facts) innermost(field string) int {
	pids := kernfs.Field(f.status, field)
	return int(kernfs.Number(pids[strings.LastIndexByte(pids, '\t')+1:]))
}

// outside is what a template has, and so what its guests must have left behind.
type outside struct {
	namespaces map[string]uint64
	filters    int64 // a container's seccomp filters, which guests inherit
	memory     int64 // bytes that no file backs
}

// sharedMapping matches a line of /proc/PID/maps that is writable, and stays shared after a fork.
var sharedMapping = regexp.MustCompile(`(?m)^\S+ .w.s .*`)

func observe(template pidfd) (outside, error) {
	dir, err := template.procDir()
	if err != nil {
		return outside{}, err
	}
	f, err := inspect(dir)
	if err != nil {
		return outside{}, err
	}
	// A fork keeps one thread, and the locks that the others held.
	if threads := f.number("Threads"); threads != 1 {
		return outside{}, fmt.Errorf("the template has %d threads, and can fork safely only with one", threads)
	}
	mappings, err := kernfs.Read(dir + "/maps")
	if err != nil {
		return outside{}, err
	}
	if shared := sharedMapping.FindString(mappings); shared != "" {
		return outside{}, fmt.Errorf("the template has memory through which its forks could reach each other: %s", shared)
	}
	return outside{f.namespaces, f.number("Seccomp_filters"), f.number("RssAnon") << 10}, nil
}

// verify checks that a fork of template is confined. If the jail has had a guest,
// the fork must be where that one was.
func (f facts) verify(template outside, jail *inside, guest identity) error {
	for name, id := range f.namespaces {
		if id == template.namespaces[name] {
			return fmt.Errorf("the guest is still in the template's %s namespace", name)
		}
		// Each guest has a cgroup namespace of its own, and all show the same.
		if jail != nil && name != "cgroup" && id != jail.namespaces[name] {
			return fmt.Errorf("the guest is not in the jail's %s namespace", name)
		}
	}
	const none = "0000000000000000"
	for field, want := range map[string]string{
		"Uid":    strings.TrimSpace(strings.Repeat(strconv.Itoa(guest.UID)+"\t", 4)),
		"CapInh": none, "CapPrm": none, "CapEff": none, "CapBnd": none, "CapAmb": none,
		"NoNewPrivs":      "1",
		"Seccomp_filters": strconv.FormatInt(template.filters+1, 10),
	} {
		if got := kernfs.Field(f.status, field); got != want {
			return fmt.Errorf("the guest's %s is %q, not %q", field, got, want)
		}
	}
	return nil
}
