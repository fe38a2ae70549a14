package guest

import "encoding/json"

// Job is code to run. The guest answers with Done.
type Job struct {
	Mode           string            `json:"mode"`
	TypeScript     bool              `json:"typescript"`
	Session        bool              `json:"session"`
	Strict         bool              `json:"strict"`
	AllowedImports []string          `json:"allowed_imports"` // null allows all
	Dialect        string            `json:"dialect"`
	Env            map[string]string `json:"env"`
	PackagePaths   []string          `json:"package_paths"`
	Proxy          string            `json:"proxy"`
	Limits         JobLimits         `json:"limits"`

	Code      string          `json:"-"`
	Arguments json.RawMessage `json:"-"`
	Variables json.RawMessage `json:"-"`
}

// JobLimits let a guest name a limit before the server has to enforce it.
type JobLimits struct {
	ResultBytes int `json:"result_bytes"`
	Images      int `json:"images"`
	MemoryMB    int `json:"memory_mb"`
}

// Run sends a job, with its code, arguments and variables one after another as the body.
func (c *Conn) Run(job Job) error {
	if job.Env == nil {
		job.Env = map[string]string{}
	}
	if job.PackagePaths == nil {
		job.PackagePaths = []string{}
	}
	return c.send(struct {
		Type string `json:"type"`
		Job
		CodeBytes      int `json:"code_bytes"`
		ArgumentsBytes int `json:"arguments_bytes"`
	}{"run", job, len(job.Code), len(job.Arguments)}, []byte(job.Code), job.Arguments, job.Variables)
}

// Task starts one of the guest's own programs. The guest answers with Done.
func (c *Conn) Task(name string, params json.RawMessage) error {
	return c.send(map[string]string{"type": "task", "name": name}, params)
}

// Warm has the guest rehearse typical work, and answer with Ready.
func (c *Conn) Warm(what string) error {
	return c.send(map[string]string{"type": "warm", "what": what})
}

// Reply answers a guest's call. If Error is set, the guest raises it.
type Reply struct {
	Error string   `json:"error,omitempty"`
	Path  string   `json:"path,omitempty"`
	ID    string   `json:"id,omitempty"`
	Paths []string `json:"paths"`
	Body  []byte   `json:"-"`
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
