package librechat

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
)

// reply is the end of a run. The model sees only stdout and stderr, so all that it should know goes there.
type reply struct {
	SessionID    string           `json:"session_id"`
	Stdout       string           `json:"stdout"`
	Stderr       string           `json:"stderr"`
	Files        []fileRef        `json:"files"`
	DeletedFiles []string         `json:"deleted_files,omitempty"`
	Delivery     *deliveryFailure `json:"artifact_delivery,omitempty"`
}

// deliveryFailure keeps LibreChat's file tools from calling a write that wasn't stored a success.
type deliveryFailure struct {
	Code      string `json:"code"`
	Status    string `json:"status"`
	Attempted int    `json:"attempted"`
	Delivered int    `json:"delivered"`
	Failed    int    `json:"failed"`
}

func emptyReply() reply { return reply{SessionID: newBatch(0, false).id(), Files: []fileRef{}} }

func notRun(err error) reply {
	answer := emptyReply()
	answer.note("the code was not run: " + err.Error())
	return answer
}

func (a *reply) addStderr(text string) {
	if a.Stderr != "" && !strings.HasSuffix(a.Stderr, "\n") {
		a.Stderr += "\n"
	}
	a.Stderr += text
}

func (a *reply) note(text string) { a.addStderr("glovebox: " + text + "\n") }

// textOf is the reply without its files.
func (h *handlers) textOf(j job, run *engine.Execution) reply {
	answer := emptyReply()
	answer.Stdout, answer.Stderr = run.Stdout, run.Stderr
	if run.Error != nil {
		answer.addStderr(run.Error.Text())
	}
	if run.StdoutCut {
		answer.note(h.engine.Limits().OutputCut("stdout"))
	}
	if run.StderrCut {
		answer.note(h.engine.Limits().OutputCut("stderr"))
	}
	for _, text := range slices.Concat(j.Notes, run.Warnings) {
		answer.note(text)
	}
	return answer
}

// deliver stores what the run made, and says what became of each file that it was given.
func (h *handlers) deliver(ctx context.Context, j job, run *engine.Execution) reply {
	answer := h.textOf(j, run)
	inputs := map[string]fileRef{}
	for _, ref := range j.Inputs {
		name, _ := cleanName(ref.Name) // prepare has checked it
		inputs[name] = ref
	}
	files := slices.DeleteFunc(outputsOf(run, inputs), func(file newFile) bool {
		if isReadOnly(inputs[file.name].ID) {
			answer.note(file.name + " is read-only, so the change to it was not kept")
			return true
		}
		return false
	})
	b, errs := h.put(ctx, j.Owner, files, false)
	answer.SessionID = b.id()
	for i, file := range files {
		if errs[i] != nil {
			answer.note(file.name + " was not delivered: " + httpkit.Explain(ctx, errs[i]).Detail)
			continue
		}
		delete(inputs, file.name)
		answer.Files = append(answer.Files, fileRef{ID: b.fileID(i), Name: file.name, StorageSessionID: b.id(), SessionID: b.id()})
	}
	answer.Delivery = failureOf(len(files), len(answer.Files))
	for _, ref := range j.Inputs {
		name, _ := cleanName(ref.Name)
		switch _, unchanged := inputs[name]; {
		case !unchanged:
		case slices.Contains(run.Removed, name) && !isReadOnly(ref.ID):
			answer.DeletedFiles = append(answer.DeletedFiles, ref.Name)
		case ref.StorageSessionID != "": // an older client would show it as a new file
			answer.Files = append(answer.Files, fileRef{ID: ref.ID, Name: ref.Name, StorageSessionID: ref.StorageSessionID, Inherited: true})
		}
	}
	return answer
}

// outputsOf returns the run's files, and then the figures that it didn't save, under names that are free.
func outputsOf(run *engine.Execution, inputs map[string]fileRef) (files []newFile) {
	made := map[string]bool{}
	for _, file := range run.Files {
		files, made[file.Name] = append(files, newFile{file.Name, file.MimeType, file.Open}), true
	}
	number := 0
	for _, image := range run.Images {
		if image.SavedAs != "" { // it is among the files, unless the code didn't want it there
			continue
		}
		name := ""
		for name == "" || made[name] || inputs[name].ID != "" {
			number++
			name = fmt.Sprintf("figure-%d.png", number)
		}
		files = append(files, newFile{name, image.MimeType, image.Open})
	}
	return files
}

func failureOf(attempted, delivered int) *deliveryFailure {
	if delivered == attempted {
		return nil
	}
	f := &deliveryFailure{"artifact_delivery_failed", "partial", attempted, delivered, attempted - delivered}
	if delivered == 0 {
		f.Status = "failed"
	}
	return f
}
