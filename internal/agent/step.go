package agent

import (
	"time"
)

// Step is one thing that an agent did.
type Step struct {
	Index     int     `json:"index"`
	Kind      string  `json:"kind" enum:"model,tool,verify"`
	Status    string  `json:"status" enum:"running,ok,failed"`
	Title     string  `json:"title" doc:"One line, for people."`
	Tool      string  `json:"tool,omitempty"`
	Input     string  `json:"input,omitempty" doc:"The SQL, code or query."`
	Output    string  `json:"output,omitempty" doc:"What the model was told, or for a model step, its remark."`
	Images    []Link  `json:"images,omitempty"`
	ElapsedMS float64 `json:"elapsed_ms"`
}

// The kinds of step.
const (
	KindModel  = "model"
	KindTool   = "tool"
	KindVerify = "verify"
)

// The statuses of a step.
const (
	StepRunning = "running"
	StepOK      = "ok"
	StepFailed  = "failed"
)

// journal records steps, one at a time, and announces each change.
type journal struct {
	notify  func(Step)
	steps   []Step
	started time.Time
}

func (j *journal) begin(step Step) {
	step.Index, step.Status = len(j.steps), StepRunning
	j.steps, j.started = append(j.steps, step), time.Now()
	j.announce()
}

func (j *journal) current() *Step { return &j.steps[len(j.steps)-1] }

// retitle changes what a running step is said to be doing.
func (j *journal) retitle(title string) {
	j.current().Title = title
	j.announce()
}

func (j *journal) end(ok bool, output string) {
	step := j.current()
	step.Status, step.Output, step.ElapsedMS = StepFailed, output, millisecondsSince(j.started)
	if ok {
		step.Status = StepOK
	}
	j.announce()
}

// fail ends the step with err. The text of an internal error is only for the log.
func (j *journal) fail(err error) {
	if mendable(err) {
		j.end(false, err.Error())
	} else {
		j.end(false, "")
	}
}

func (j *journal) announce() {
	if j.notify != nil {
		j.notify(*j.current())
	}
}

func millisecondsSince(start time.Time) float64 {
	return float64(time.Since(start).Microseconds()) / 1000
}
