package engine

import (
	"encoding/json"
	"strings"
	"time"

	"glovebox/internal/fault"
)

// Language is a language that the engine runs.
type Language string

// The languages. TypeScript runs in the same sandboxes as Node.
const (
	Python     Language = "python"
	Node       Language = "nodejs"
	TypeScript Language = "typescript"
	Pyodide    Language = "pyodide"
)

// ParseLanguage accepts the usual spellings, in any case. The empty name stays
// empty, which means Python or the session's own language.
func ParseLanguage(name string) (Language, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "":
		return "", nil
	case "python", "python3", "py":
		return Python, nil
	case "nodejs", "node", "javascript", "js":
		return Node, nil
	case "typescript", "ts":
		return TypeScript, nil
	case "pyodide":
		return Pyodide, nil
	}
	return "", fault.Invalid.Errorf("unknown language %.40q: use python, nodejs, typescript or pyodide", name)
}

// Mode says where a run's result comes from.
type Mode string

// The modes. The zero Mode is Function if there are arguments, and otherwise Cell.
const (
	Cell     Mode = "cell"     // the last expression
	Function Mode = "function" // the value of main
	Script   Mode = "script"   // run as a main program, with no result
)

// Policy is what a sandbox may do.
type Policy string

// The policies. The zero Policy is the server's.
const (
	Standard Policy = "standard"
	Strict   Policy = "strict"
)

// Sandbox describes the sandbox that a run or a session gets. Zero values are
// the operator's defaults.
type Sandbox struct {
	Language Language
	Policy   Policy
	MemoryMB int
	// AllowedImports, if not nil, is all that the code may import besides the
	// harmless standard library.
	AllowedImports []string
	Install        []string
	// Dialect adds what another service's programs expect: "ragflow", "asktable" or "dify".
	Dialect string
}

// Request is one piece of code to run.
type Request struct {
	Sandbox
	Code      string
	Mode      Mode
	Arguments json.RawMessage // an object, or nil
	Variables json.RawMessage // an object, or nil
	Timeout   time.Duration
	Env       map[string]string
	Files     []InputFile
	Frames    map[string]string // the name that the code uses, to the frame's id
	// Inline puts the content of images and files in the Execution.
	Inline bool
	// Transient keeps nothing, for a client that can't delete. Images and files are
	// Inline, with no id or URL, and saved frames end with the run or its session.
	Transient bool
	// MaxCodeBytes replaces the limit on code, for protocols that carry data in it.
	MaxCodeBytes int
	// Events, if set, is called as things happen, never concurrently and never
	// after the run has returned. While it blocks, the guest's output is held up.
	Events func(Event)
}

// InputFile is a file for the work directory: Content, or else the host's file at Path.
type InputFile struct {
	Name    string
	Content []byte
	Path    string
}

// Event is a piece of output, or an image. Exactly one field is set.
type Event struct {
	Stdout string
	Stderr string
	Image  *Image
}
