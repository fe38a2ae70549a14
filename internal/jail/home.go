package jail

import (
	"os"

	"golang.org/x/sys/unix"
)

// HomeDir is empty, until ShowHome makes it the work directory too.
const HomeDir = "/home/user"

// ShowHome mounts the work directory at HomeDir as well. A link would not do for code
// that asks where it is, since the kernel answers with the link's target.
func (j *Jail) ShowHome() error {
	j.spawning.Lock()
	defer j.spawning.Unlock()
	if _, err := j.root.warden.ask(order{Home: &struct{}{}}, 0, j.first.File); err != nil {
		return err
	}
	j.hasHome, j.uncovered = true, 0
	return j.showRuntimes(nil)
}

func mountHome(first *os.File) error {
	return perform(
		step{"enter the jail", func() error { return unix.Setns(int(first.Fd()), unix.CLONE_NEWNS) }},
		step{"mount the home directory", func() error { return unix.Mount(WorkDir, HomeDir, "", unix.MS_BIND, "") }},
	)
}
