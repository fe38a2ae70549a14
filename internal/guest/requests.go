package guest

import (
	"bytes"
	"encoding/json"
	"io"
)

// Besides a user's code, a Job's Mode can ask for these. Their arguments are a StateArguments.
const (
	// Save has the guest send its variables as the output streams "0", "1" and so on,
	// which are the parts of a snapshot. Its result is a SaveResult.
	Save = "save"
	// Restore has it replace its variables with a snapshot's. Its result is a RestoreResult.
	Restore = "restore"
	// ListVariables gives [{name, type, summary}].
	ListVariables = "variables"
)

// StateArguments are those of Save and Restore.
type StateArguments struct {
	// Skip names variables that are to be left out, since they killed an earlier attempt.
	Skip  []string `json:"skip"`
	Sizes []int64  `json:"sizes"` // of the snapshot's parts
}

// SaveResult is what a guest says of a snapshot that it has sent.
type SaveResult struct {
	Names  []string `json:"names"`  // of the variables in it
	Lost   []string `json:"lost"`   // those that could not be saved
	Unused []int    `json:"unused"` // parts that it began and gave up
	// Changing says that it has threads, which may change the variables between two jobs.
	Changing bool `json:"changing"`
}

// RestoreResult is what a guest says of a snapshot that it has loaded.
type RestoreResult struct {
	Lost []string `json:"lost"`
	// Kept are variables that the snapshot lacks, and that this same process still had. They are as they were left.
	Kept []string `json:"kept"`
}

// Job is code to run. The guest answers with Done.
type Job struct {
	Language       string            `json:"language"`
	Mode           string            `json:"mode"`
	Session        bool              `json:"session"`
	Strict         bool              `json:"strict"`
	AllowedImports []string          `json:"allowed_imports"` // null allows all
	Env            map[string]string `json:"env"`
	PackagePaths   []string          `json:"package_paths"`
	Proxy          string            `json:"proxy"`
	Limits         JobLimits         `json:"limits"`
	// Stdin is the path of a file that is standard input, which is otherwise empty.
	Stdin string `json:"stdin,omitempty"`
	// Args are the command line, after the program's name.
	Args []string `json:"args,omitempty"`
	// NoDisplays spares the guest making rich forms that would be dropped.
	NoDisplays bool `json:"no_displays,omitempty"`
	// Ordered has the guest send Flush as it turns from one stream to another, since each has its own pipe.
	Ordered bool `json:"ordered,omitempty"`
	// Notebook has results displayed as Jupyter's kernel would, with the data of tables and charts.
	Notebook bool `json:"notebook,omitempty"`
	// Directory, if set, is entered first.
	Directory string `json:"directory,omitempty"`
	// CallEnv is like Env, but in a session it is undone when the job ends.
	CallEnv map[string]string `json:"call_env,omitempty"`
	// Imports are modules that the code finds imported.
	Imports []string `json:"imports,omitempty"`
	// FramesVariable names a dict in which the code may put frames of its own, for load_dataframe.
	FramesVariable string `json:"frames_variable,omitempty"`
	// Tools are functions for this job alone.
	Tools []Tool `json:"tools,omitempty"`

	// The body is the code, the arguments and the variables, one after another.
	CodeBytes      int `json:"code_bytes"`
	ArgumentsBytes int `json:"arguments_bytes"`
}

// JobLimits let a guest name a limit before the server has to enforce it.
type JobLimits struct {
	ResultBytes int `json:"result_bytes"`
	Images      int `json:"images"`
	MemoryMB    int `json:"memory_mb"`
}

// Body is what follows the header of a message to a guest.
type Body interface {
	io.Reader
	Size() int64
}

// Run sends a job.
func (c *Conn) Run(job Job, body Body) error {
	if job.Env == nil {
		job.Env = map[string]string{}
	}
	if job.PackagePaths == nil {
		job.PackagePaths = []string{}
	}
	return c.send(struct {
		Type string `json:"type"`
		Job
	}{"run", job}, body)
}

// Task starts one of Glovebox's own programs: a module of the Program in
// directory, or without one, of the guest itself. The guest answers with Done.
func (c *Conn) Task(directory, name string, params json.RawMessage) error {
	return c.send(map[string]string{"type": "task", "directory": directory, "name": name}, bytes.NewReader(params))
}

// Fork asks for a copy of the guest. It answers with Done if it can't make one, and
// otherwise with Ready, after which jail.Process.Adopt says what happens.
func (c *Conn) Fork() error { return c.send(map[string]string{"type": "fork"}, nil) }

// Warm has the guest rehearse typical work, and answer with Ready.
func (c *Conn) Warm(f Flavour) error {
	return c.send(map[string]string{"type": "warm", "what": f.Warm, "package": f.Package, "path": f.PackagePath}, nil)
}

// Reply answers a guest's call. If Error is set, the guest raises it.
type Reply struct {
	Error string   `json:"error,omitempty"`
	Path  string   `json:"path,omitempty"`
	ID    string   `json:"id,omitempty"`
	Paths []string `json:"paths"`
	Stop  bool     `json:"stop,omitempty"` // the run is being stopped, so its tools won't answer
	Body  Body     `json:"-"`
}

// Reply sends a reply.
func (c *Conn) Reply(reply Reply) error {
	if reply.Paths == nil {
		reply.Paths = []string{}
	}
	return c.send(struct {
		Type string `json:"type"`
		Reply
	}{"reply", reply}, reply.Body)
}
