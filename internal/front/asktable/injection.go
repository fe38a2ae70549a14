package asktable

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// maxUnseen bounds what one executor remembers. The first errors are the telling ones.
const maxUnseen = 8

// isInjection recognises the code in which the client sends variables and
// DataFrames. It decides only whether an error is said twice.
func isInjection(code string) bool {
	return strings.Contains(code, "pickle.loads(") &&
		(strings.Contains(code, "_saved_dataframes[") || strings.Contains(code, "locals().update("))
}

// unseenErrors holds the errors of injections, which the client throws away,
// until it sends the user's own code. Otherwise that code would fail for no
// visible reason, or succeed on older data.
type unseenErrors struct {
	mu         sync.Mutex
	byExecutor map[string]unseen
}

type unseen struct {
	last  time.Time
	texts []string
}

func (u *unseenErrors) add(id, text string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.byExecutor == nil {
		u.byExecutor = map[string]unseen{}
	}
	// The client never deletes an executor, so forget the expired ones here.
	maps.DeleteFunc(u.byExecutor, func(_ string, entry unseen) bool { return time.Since(entry.last) > idleTimeout })
	if texts := u.byExecutor[id].texts; len(texts) < maxUnseen {
		u.byExecutor[id] = unseen{time.Now(), append(texts, "Sending variables or DataFrames to the executor failed: "+text)}
	}
}

func (u *unseenErrors) peek(id string) []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.byExecutor[id].texts)
}

func (u *unseenErrors) take(id string) []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	texts := u.byExecutor[id].texts
	delete(u.byExecutor, id)
	return texts
}
