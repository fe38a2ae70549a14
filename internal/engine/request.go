package engine

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"time"

	"glovebox/internal/fault"
	"glovebox/internal/guest"
	"glovebox/internal/jail"
)

// Language is the name of one of guest.Languages.
type Language string

// Names for callers that want one language in particular.
const (
	Python     Language = "python"
	Node       Language = "nodejs"
	TypeScript Language = "typescript"
	Pyodide    Language = "pyodide"
	Bash       Language = "bash"
)

// ParseLanguage accepts the usual spellings, in any case. The empty name stays
// empty, which means Python or the session's own language.
func ParseLanguage(name string) (Language, error) {
	if strings.TrimSpace(name) == "" {
		return "", nil
	}
	found, err := Language(name).lookup()
	if err != nil {
		return "", err
	}
	return Language(found.Name), nil
}

func (l Language) lookup() (*guest.Language, error) {
	if l == "" {
		return guest.Languages[0], nil
	}
	if found := guest.Lookup(string(l)); found != nil {
		return found, nil
	}
	names := make([]string, len(guest.Languages))
	for i, known := range guest.Languages {
		names[i] = known.Name
	}
	last := len(names) - 1
	return nil, fault.Invalid.Errorf("unknown language %.40q: use %s or %s", l, strings.Join(names[:last], ", "), names[last])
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

// HomeDir is another name for the work directory, in a Sandbox that asks for it.
const HomeDir = jail.HomeDir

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
	// Imports are Python modules that the code finds imported.
	Imports []string
	// FramesVariable, if set, names a Python dict in which the code may put frames of
	// its own for load_dataframe, as {name: {"df": DataFrame}}.
	FramesVariable string
	// Home shows the work directory at HomeDir too.
	Home bool
	// Offline keeps the code from the hosts that the operator has listed.
	Offline bool
}

// Request is one piece of code to run.
type Request struct {
	Sandbox
	Code      string
	Mode      Mode
	Arguments json.RawMessage // an object, or nil
	Variables json.RawMessage // an object, or nil
	Stdin     string
	Args      []string // the command line, after the program's name; not for a session
	Timeout   time.Duration
	Env       map[string]string
	Files     []InputFile
	Frames    map[string]string // the name that the code uses, to the frame's id
	// Context, in a session, names a further interpreter of the language, with variables of its own.
	Context string
	// Setup is for an interpreter whose first cell this is.
	Setup Setup
	// CallEnv is like Env, but lasts only for this call of a session.
	CallEnv map[string]string
	// Notebook has Python behave as Jupyter's kernel: the result is a display with its text, and not
	// JSON, and the displays of tables and charts have their data, as TableForm and ChartForm.
	Notebook bool
	// DropFiles leaves the files that the code wrote unread.
	DropFiles bool
	// Inline is for a caller that takes the content of images and files. It gets even
	// those that the store has no room for, with no id or URL.
	Inline bool
	// Atomic undoes what a session's call did to its variables and files, unless it ends well.
	Atomic bool
	// UndoIfKilled is Atomic for only those failures that would cost the variables, and for running out of memory.
	UndoIfKilled bool
	// NameFrame, if set, turns the name that code gives save_dataframe into the one that the frame gets.
	NameFrame func(asked string) string
	// Transient keeps nothing, for a client that can't delete. Images and files have
	// no id or URL, and saved frames end with the run or its session.
	Transient bool
	// DropOutputs leaves images, displays and files unread, for a protocol that has no place for them.
	DropOutputs bool
	// OutputDir, if set, is made in the work directory, and only files in it come back.
	OutputDir string
	// MaxCodeBytes replaces the limit on code, for protocols that carry data in it.
	MaxCodeBytes int
	// Tools are the caller's functions. Only a run that is begun with Start can have any.
	Tools []Tool
	// Patient is for a run begun with Start that no client is waiting on. It gives way to others, and queues for as long as it takes.
	Patient bool
	// Label is the caller's own note on a run begun with Start.
	Label string
	// Events, if set, is called as things happen, never concurrently and never
	// after the run has returned. While it blocks, the guest's output is held up.
	Events func(Event)
}

// InputFile is a file for the work directory: Content, or else the host's file at Path, a stored Asset,
// or what Open gives once the run has its sandbox.
type InputFile struct {
	Name    string
	Content []byte
	Path    string
	Asset   string
	Open    func(context.Context) (io.ReadCloser, error)
}

// Event is a piece of output, an image or a display. Exactly one field is set.
type Event struct {
	Stdout  string
	Stderr  string
	Image   *Output
	Display *Display // comes after its image
}
