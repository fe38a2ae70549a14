package jail

import (
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Spawn forks a guest from t into the jail. If exec is not nil, the fork becomes
// that program, which is how runtimes that can't fork get their jail; a template
// remembers each such Command, so callers keep theirs. Spawn returns once it has
// seen that the guest is confined.
func (j *Jail) Spawn(ctx context.Context, t *Template, exec *Command) (_ *Process, err error) {
	j.spawning.Lock()
	defer j.spawning.Unlock()
	if t.root != j.root {
		return nil, fmt.Errorf("the warden %w", ErrGone)
	}
	if err := j.showRuntimes(exec); err != nil {
		return nil, err
	}
	entrances, err := j.limiter.entrances()
	if err != nil {
		return nil, &StepError{"open the cgroup", err}
	}
	defer closeAll(entrances)
	p, theirs, err := newProcess(j)
	if err != nil {
		return nil, &StepError{"connect to a guest", err}
	}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()

	c := confinement{strict: j.spec.Strict, cgroups: len(entrances), processes: j.spec.Processes, openFiles: j.spec.OpenFiles, exec: exec}
	files := slices.Concat(theirs, []*os.File{j.first.File}, entrances)
	if in := j.inside.Load(); in != nil {
		c.joins, files = true, append(files, in.user)
	}
	err = t.fork(p, c, files)
	closeAll(theirs)
	if err != nil {
		return nil, err
	}
	if err := p.awaitConfinement(ctx); err != nil {
		return nil, err
	}
	if err := j.admit(p, t.outside); err != nil {
		// If its exec has failed meanwhile, that is the better explanation.
		return nil, p.explain(&StepError{"verify the confinement", err})
	}
	return p, nil
}

func (j *Jail) showRuntimes(exec *Command) error {
	if exec != nil {
		if err := j.root.add(exec.Binds); err != nil {
			return err
		}
	}
	if covered := j.root.coveredBinds(); covered > j.uncovered {
		if _, err := j.root.warden.ask(order{Uncover: &uncoverOrder{j.hasHome}}, 0, j.root.forJails, j.first.File, j.Disk.top); err != nil {
			return err
		}
		j.uncovered = covered
	}
	return nil
}

// admit checks a new guest by the kernel's account, and takes it in.
func (j *Jail) admit(p *Process, template outside) error {
	dir, err := p.handle.procDir()
	if err != nil {
		return err
	}
	seen, err := inspect(dir)
	if err != nil {
		return err
	}
	in := j.inside.Load()
	if err := seen.verify(template, in, j.root.warden.guest); err != nil {
		return err
	}
	p.pid = seen.innermost("NSpid")
	j.addLeader(p.pid)
	if in == nil { // no guest has had any code, so what is at these paths is what the plan put there
		if in, err = openInside(dir, seen); err != nil {
			return err
		}
		j.inside.Store(in)
	}
	return j.limiter.add(p, dir)
}

func openInside(dir string, first facts) (*inside, error) {
	proc, err := unix.Open(dir+"/root/proc", unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open the jail's /proc: %w", err)
	}
	user, err := unix.Open(dir+"/ns/user", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		unix.Close(proc)
		return nil, fmt.Errorf("open the jail's user namespace: %w", err)
	}
	return &inside{
		table: &processTable{os.NewFile(uintptr(proc), "proc")}, user: os.NewFile(uintptr(user), "user namespace"),
		namespaces: first.namespaces, filters: first.number("Seccomp_filters"),
	}, nil
}
