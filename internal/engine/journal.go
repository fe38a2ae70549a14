package engine

import (
	"encoding/binary"
	"encoding/json"
	"io"

	"glovebox/internal/budget"
)

// An event is kept as its kind, its length and its content.
const (
	stdoutEvent = iota
	stderrEvent
	imageEvent   // its index in journal.images
	displayEvent // as JSON

	eventHeadSize = 5
	// joinedText is the size up to which pieces of output are replayed as one.
	joinedText = 32 << 10
)

// journal keeps a background run's events, and then its Execution's text, in a spool.
type journal struct {
	spool     *budget.Spool
	eventsEnd int64
	full      bool // an event could not be kept, so no later one is; the Execution has them all
	images    []Output

	execution *Execution // without the parts that are in the spool
	parts     []*io.SectionReader
}

// details are the parts of an Execution, besides its output and result, whose size is the code's choice.
type details struct {
	Error    *GuestError
	Displays []Display
	Warnings []string
}

// add returns the bytes that the event takes.
func (j *journal) add(event Event) int64 {
	var kind byte
	var content []byte
	switch {
	case j.full:
		return 0
	case event.Image != nil:
		kind, content = imageEvent, binary.LittleEndian.AppendUint32(nil, uint32(len(j.images)))
		j.images = append(j.images, *event.Image)
	case event.Display != nil:
		kind = displayEvent
		content, _ = json.Marshal(event.Display) // it was read from JSON
	case event.Stderr != "":
		kind, content = stderrEvent, []byte(event.Stderr)
	default:
		kind, content = stdoutEvent, []byte(event.Stdout)
	}
	n, err := j.spool.Write(append(binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(content))), content...))
	if j.full = err != nil; !j.full {
		j.eventsEnd = j.spool.Size()
	}
	return int64(n)
}

func (j *journal) head(offset int64) (kind byte, size int64, err error) {
	var head [eventHeadSize]byte
	_, err = j.spool.ReadAt(head[:], offset)
	return head[0], int64(binary.LittleEndian.Uint32(head[1:])), err
}

func (j *journal) eventSize(offset int64) int64 {
	_, size, _ := j.head(offset) // reading the event fails too
	return size
}

// read returns the event at offset, and where the next one is.
func (j *journal) read(offset, end int64) (_ *Event, next int64, _ error) {
	var kind byte
	var content []byte
	for first := true; first || offset < end && kind <= stderrEvent && len(content) < joinedText; first = false {
		nextKind, size, err := j.head(offset)
		if err == nil && !first && nextKind != kind {
			break
		}
		piece := make([]byte, size)
		if err == nil {
			_, err = j.spool.ReadAt(piece, offset+eventHeadSize)
		}
		if err != nil {
			return nil, offset, err
		}
		kind, content, offset = nextKind, append(content, piece...), offset+eventHeadSize+size
	}
	switch kind {
	case stdoutEvent:
		return &Event{Stdout: string(content)}, offset, nil
	case stderrEvent:
		return &Event{Stderr: string(content)}, offset, nil
	case imageEvent:
		return &Event{Image: new(j.images[binary.LittleEndian.Uint32(content)])}, offset, nil
	}
	var display Display
	if err := json.Unmarshal(content, &display); err != nil {
		return nil, offset, err
	}
	return &Event{Display: &display}, offset, nil
}

// finish takes the Execution, and returns the bytes that the run now keeps.
func (j *journal) finish(x *Execution) int64 {
	j.execution = x
	rest, _ := json.Marshal(details{x.Error, x.Displays, x.Warnings}) // as for a display
	size := j.spool.Size() + x.content.Size()
	var parts []*io.SectionReader
	var err error
	for _, text := range [][]byte{[]byte(x.Stdout), []byte(x.Stderr), x.Result, rest} {
		if size += int64(len(text)); err == nil {
			start := j.spool.Size()
			_, err = j.spool.Write(text)
			parts = append(parts, io.NewSectionReader(j.spool, start, int64(len(text))))
		}
	}
	if err == nil { // or else the disk is full, and memory is better than losing it
		j.parts = parts
		x.Stdout, x.Stderr, x.Result, x.Error, x.Displays, x.Warnings = "", "", nil, nil, nil, nil
	}
	j.spool.Keep()
	x.content.Keep()
	return size
}

// readExecution returns a copy that its reader may close. The content that it refers
// to is left to the garbage collector, since a slow reader can outlast the journal.
func (j *journal) readExecution(b *budget.Budget) (*Execution, error) {
	x := *j.execution
	if x.content = b.NewSpool(); j.parts == nil {
		return &x, nil
	}
	texts := make([][]byte, len(j.parts))
	for i, part := range j.parts {
		if part.Size() == 0 {
			continue
		}
		texts[i] = make([]byte, part.Size())
		if _, err := part.ReadAt(texts[i], 0); err != nil {
			return nil, err
		}
	}
	var rest details
	if err := json.Unmarshal(texts[3], &rest); err != nil {
		return nil, err
	}
	x.Stdout, x.Stderr, x.Result = string(texts[0]), string(texts[1]), texts[2]
	x.Error, x.Displays, x.Warnings = rest.Error, rest.Displays, rest.Warnings
	return &x, nil
}
