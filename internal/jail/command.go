package jail

import "cmp"

// WorkDir and DataDir are the same in every jail.
const (
	WorkDir = "/work" // the current directory; private, and capped
	DataDir = "/data" // read-only; holds what Jail.Attach adds
)

// Bind shows a file or directory of the host, read-only, inside a jail.
type Bind struct {
	Host  string
	Guest string
}

// Command is a program as seen from inside a jail.
type Command struct {
	Argv []string // Argv[0] is an absolute path, unless Path is
	Env  []string // the whole environment
	Path string
	// Binds are what it needs besides the system's programs, libraries and time
	// zones. They are added to the root, for every jail to see.
	Binds []Bind `json:"-"`
}

func (c Command) path() string { return cmp.Or(c.Path, c.Argv[0]) }
