// Package cgroup limits and measures groups of processes, with cgroup v1 or v2.
// It works only beneath the cgroup that the process started in.
package cgroup

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"glovebox/internal/jail/kernfs"
)

const treePrefix = "glovebox-tree-"

// Tree is the parent of one server's groups.
type Tree struct {
	dirs  directories
	locks []*os.File // held while the server lives, which tells others that the tree is in use
	leave func()     // undoes what it took to have controllers
	next  atomic.Int64
}

// directories says where a cgroup is for each controller. Under v2 all are the same.
type directories struct {
	unified                     bool
	memory, pids, cpu, cpuUsage string
}

func (d directories) child(name string) directories {
	return directories{d.unified, d.memory + "/" + name, d.pids + "/" + name, d.cpu + "/" + name, d.cpuUsage + "/" + name}
}

func (d directories) distinct() []string {
	all := []string{d.memory}
	for _, dir := range []string{d.pids, d.cpu, d.cpuUsage} {
		if !slices.Contains(all, dir) {
			all = append(all, dir)
		}
	}
	return all
}

// Open makes a tree, after removing any that dead servers left. Its error says
// why this process can't have cgroups.
func Open() (*Tree, error) {
	home, err := startedIn()
	if err != nil {
		return nil, err
	}
	tree := &Tree{dirs: home.child(treePrefix + strings.ToLower(rand.Text()[:12])), leave: func() {}}
	if home.unified {
		if tree.leave, err = delegate(home.memory); err != nil {
			return nil, err
		}
	}
	for _, dir := range tree.dirs.distinct() {
		lock, err := claim(dir)
		if err != nil {
			return nil, errors.Join(err, tree.Close())
		}
		tree.locks = append(tree.locks, lock)
	}
	if home.unified {
		if err := kernfs.Write(tree.dirs.memory+"/cgroup.subtree_control", enableControllers); err != nil {
			return nil, errors.Join(err, tree.Close())
		}
	}
	return tree, nil
}

// claim makes and locks dir, and removes its unlocked siblings.
func claim(dir string) (*os.File, error) {
	// Without this, a server that starts at the same moment could find dir not yet locked.
	parent, err := lock(filepath.Dir(dir), unix.LOCK_EX)
	if err != nil {
		return nil, err
	}
	defer parent.Close()
	siblings, _ := filepath.Glob(filepath.Join(parent.Name(), treePrefix+"*"))
	for _, sibling := range siblings {
		if abandoned, err := lock(sibling, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			_ = remove(sibling) // it may be another user's
			abandoned.Close()
		}
	}
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	return lock(dir, unix.LOCK_EX)
}

func lock(dir string, how int) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(file.Fd()), how); err != nil {
		file.Close()
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	return file, nil
}

// Version is 1 or 2.
func (t *Tree) Version() int {
	if t.dirs.unified {
		return 2
	}
	return 1
}

// Dirs returns the tree's directories, for Remove.
func (t *Tree) Dirs() []string { return t.dirs.distinct() }

// New makes a group.
func (t *Tree) New(limits Limits) (*Group, error) {
	group := &Group{dirs: t.dirs.child(strconv.FormatInt(t.next.Add(1), 10))}
	if err := group.create(limits); err != nil {
		return nil, errors.Join(err, group.Remove())
	}
	return group, nil
}

// Close removes the tree, whose processes must have been killed.
func (t *Tree) Close() error {
	err := Remove(t.Dirs())
	for _, lock := range t.locks {
		lock.Close()
	}
	t.leave()
	return err
}

// Remove removes cgroups and their children, giving killed processes time to leave.
func Remove(dirs []string) error {
	deadline := time.Now().Add(10 * time.Second)
	var failures []error
	for _, dir := range dirs {
		err := remove(dir)
		for pause := time.Millisecond; errors.Is(err, unix.EBUSY) && time.Now().Before(deadline); pause *= 2 {
			time.Sleep(min(pause, time.Second))
			err = remove(dir)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func remove(dir string) error {
	err := unix.Rmdir(dir)
	if err == unix.EBUSY {
		children, _ := os.ReadDir(dir)
		for _, child := range children {
			if child.IsDir() {
				_ = unix.Rmdir(filepath.Join(dir, child.Name())) // the parent's error speaks for it
			}
		}
		err = unix.Rmdir(dir)
	}
	if err == nil || unix.Access(dir, unix.F_OK) == unix.ENOENT {
		return nil
	}
	return &fs.PathError{Op: "remove cgroup", Path: dir, Err: err}
}
