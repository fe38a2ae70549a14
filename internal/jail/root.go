package jail

import (
	"os"
	"slices"
	"sync"
)

// root is the file system that all of a warden's templates and jails have. It
// gains each runtime when that is first used, and the kernel passes the new
// mounts on to the jails that exist already.
type root struct {
	warden *warden
	// Two mount namespaces. Mounts pass from the first to the second and its
	// copies, and never back.
	forTemplates, forJails *os.File

	mu    sync.Mutex
	binds []Bind
	// covered counts the binds that lie where a jail mounts its own disk.
	covered int
}

func newRoot(w *warden) (*root, error) {
	made, err := w.ask(order{Root: &struct{}{}}, 2)
	if err != nil {
		return nil, err
	}
	return &root{warden: w, forTemplates: made[0], forJails: made[1]}, nil
}

// add mounts those of binds that the root lacks.
func (r *root) add(binds []Bind) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var missing []Bind
	for _, bind := range binds {
		if !slices.Contains(r.binds, bind) && !slices.Contains(missing, bind) {
			missing = append(missing, bind)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if _, err := r.warden.ask(order{Bind: &bindOrder{missing}}, 0, r.forTemplates); err != nil {
		return err
	}
	r.binds = append(r.binds, missing...)
	for _, bind := range missing {
		if coveredByDisk(bind.Guest) {
			r.covered++
		}
	}
	return nil
}

func (r *root) coveredBinds() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.covered
}

func (r *root) close() { closeAll([]*os.File{r.forTemplates, r.forJails}) }
