package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"glovebox/internal/jail/kernfs"
)

const (
	enableControllers  = "+memory +pids +cpu"
	disableControllers = "-memory -pids -cpu"
	serverLeaf         = "/glovebox-server"
)

// delegation counts the trees that need this process to stay in its leaf.
var delegation struct {
	sync.Mutex
	trees int
}

// delegate makes the controllers available to the children of a v2 cgroup. Only
// a cgroup without processes can pass them on, so the server steps down into a
// leaf. It does that only where it is alone: other processes are not its to move.
func delegate(home string) (undo func(), err error) {
	delegation.Lock()
	defer delegation.Unlock()
	if delegation.trees == 0 {
		if missingFrom(home+"/cgroup.subtree_control") == "" {
			return func() {}, nil
		}
		if err := stepDown(home); err != nil {
			return nil, err
		}
	}
	delegation.trees++
	return func() {
		delegation.Lock()
		defer delegation.Unlock()
		if delegation.trees--; delegation.trees == 0 {
			stepUp(home)
		}
	}, nil
}

func stepDown(home string) error {
	if missing := missingFrom(home + "/cgroup.controllers"); missing != "" {
		return fmt.Errorf("the %s controller is not delegated to %s", missing, home)
	}
	members, err := kernfs.Read(home + "/cgroup.procs")
	if err != nil {
		return err
	}
	if strings.TrimSpace(members) != strconv.Itoa(os.Getpid()) {
		return fmt.Errorf("other processes share the cgroup %s", home)
	}
	if err := os.Mkdir(home+serverLeaf, 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	err = kernfs.Write(home+serverLeaf+"/cgroup.procs", "0")
	if err == nil {
		err = kernfs.Write(home+"/cgroup.subtree_control", enableControllers)
	}
	if err != nil {
		stepUp(home)
	}
	return err
}

// stepUp leaves home as it was found, so that a process can be started in it
// again. It is best effort: service managers remove the whole cgroup anyway.
func stepUp(home string) {
	_ = kernfs.Write(home+"/cgroup.subtree_control", disableControllers)
	_ = kernfs.Write(home+"/cgroup.procs", "0")
	_ = remove(home + serverLeaf)
}

// missingFrom returns a controller that the list in file lacks, if there is one.
func missingFrom(file string) string {
	listed, _ := kernfs.Read(file)
	for _, controller := range []string{"memory", "pids", "cpu"} {
		if !slices.Contains(strings.Fields(listed), controller) {
			return controller
		}
	}
	return ""
}
