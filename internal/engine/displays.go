package engine

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"regexp"

	"glovebox/internal/engine/process"
	"glovebox/internal/guest"
)

const maxDisplays = 1000

// Display is one thing that the code displayed, or a result that has a rich form.
// It is the code's own word: whoever shows it must treat it as hostile.
type Display struct {
	// Forms are by MIME type. The picture is not among them.
	Forms map[string]json.RawMessage
	// Image is the index of its picture in Execution.Images, or NoImage.
	Image int
	// ImageID is that picture's id, if it was stored.
	ImageID string
	// IsResult says that it shows the run's result.
	IsResult bool
}

// The forms that Request.Notebook adds. The guest's notebook/forms.py and charts/data.py make them.
const (
	TableForm = "application/vnd.glovebox.table+json"
	ChartForm = "application/vnd.glovebox.chart+json"
)

// NoImage is the Image of a display that has no picture.
const NoImage = -1

var mimeTypePattern = regexp.MustCompile(`^[a-z]{1,20}/[\w.+-]{1,100}$`)

// heldDisplay is a display whose forms stay in a spool until the run ends.
type heldDisplay struct {
	forms    *io.SectionReader // nil if it is only a picture
	image    int
	imageID  string
	isResult bool
}

func (h heldDisplay) read() (Display, error) {
	display := Display{Image: h.image, ImageID: h.imageID, IsResult: h.isResult}
	if h.forms == nil {
		return display, nil
	}
	text := make([]byte, h.forms.Size())
	if _, err := io.ReadFull(io.NewSectionReader(h.forms, 0, h.forms.Size()), text); err != nil {
		return display, err
	}
	if json.Unmarshal(bytes.ToValidUTF8(text, []byte("\ufffd")), &display.Forms) != nil {
		return display, guest.Violation("a display is not a JSON object")
	}
	// Only the server may name an image, or the code could name another's.
	maps.DeleteFunc(display.Forms, func(kind string, _ json.RawMessage) bool {
		return !mimeTypePattern.MatchString(kind) || kind == "image/png"
	})
	return display, nil
}

// takeDisplay takes a display from the code. One that has a picture waits for that.
func (r *run) takeDisplay(running *process.Run, message *guest.Message) error {
	r.awaitingImage = nil
	if r.request.DropOutputs {
		return nil
	}
	limit := r.engine.limits.ResultBytes
	if r.displayForms.Size()+message.Body.N > int64(limit) {
		r.execution.Truncated = true
		r.warn("a display of %d bytes was not delivered: one run's displays may take %d in all (limits.result)", message.Body.N, limit)
		return nil
	}
	forms, err := r.displayForms.Append(message.Body)
	if err != nil {
		r.warn("a display was not delivered: %s", r.explain(err))
		return nil
	}
	held := heldDisplay{forms: forms, image: NoImage, isResult: message.IsResult}
	switch {
	case message.Body.N > 0: // the process died in the middle of it
	case message.HasImage:
		r.awaitingImage = &held
	default:
		return r.addDisplay(running, held)
	}
	return nil
}

// displayImage adds the display of the image that has just come, which may not have been kept.
func (r *run) displayImage(running *process.Run, index int, isResult bool) error {
	held := heldDisplay{image: index, isResult: isResult}
	if index != NoImage {
		held.imageID = r.execution.Images[index].ID
	}
	if r.awaitingImage != nil {
		held.forms, held.isResult, r.awaitingImage = r.awaitingImage.forms, r.awaitingImage.isResult, nil
	} else if index == NoImage {
		return nil
	}
	return r.addDisplay(running, held)
}

func (r *run) addDisplay(running *process.Run, held heldDisplay) error {
	if r.displaysSeen++; r.displaysSeen > maxDisplays {
		if r.execution.Truncated = true; r.displaysSeen == maxDisplays+1 {
			r.warn("the later displays were not delivered: one run returns at most %d", maxDisplays)
		}
		return nil
	}
	if r.request.Events != nil {
		display, err := held.read()
		if err != nil {
			return err
		}
		running.FlushOutput() // what was printed before it goes first
		r.emit(Event{Display: &display})
	}
	r.displays = append(r.displays, held)
	return nil
}

// readDisplays brings the displays into the Execution.
func (r *run) readDisplays() error {
	for _, held := range r.displays {
		display, err := held.read()
		if err != nil {
			return err
		}
		r.execution.Displays = append(r.execution.Displays, display)
	}
	return nil
}
