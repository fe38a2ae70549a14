package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"glovebox/internal/fault"
	"glovebox/internal/store"
)

const (
	framePrefix  = "df_"
	maxNameRunes = 48
	maxNameBytes = 255 // of one that a caller chose
	// maxFrames bounds a workspace's record. Past it, the oldest results lose their names.
	maxFrames = 1000
)

// frameName is as close to text as an identifier that begins with df_ can be.
func frameName(text string) string {
	words := strings.FieldsFunc(strings.TrimPrefix(text, framePrefix), isSeparator)
	return fmt.Sprintf("%s%.*s", framePrefix, maxNameRunes, strings.Join(words, "_"))
}

func isSeparator(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

// indexOf ignores case, as SQL does.
func indexOf(names []store.FrameName, name string) int {
	return slices.IndexFunc(names, func(f store.FrameName) bool { return strings.EqualFold(f.Name, name) })
}

// chooseName returns the name for a new frame. A result that asks for the name of another
// result gets it, since it is a correction. No file's table loses its name so. With no name, frames are numbered.
func chooseName(names []store.FrameName, asked string, isResult bool) string {
	stem := frameName(asked)
	for n := 1; ; n++ {
		name := stem
		if stem == framePrefix {
			name = fmt.Sprint(stem, n)
		} else if n > 1 {
			name = fmt.Sprint(stem, "_", n)
		}
		if at := indexOf(names, name); at < 0 {
			return name
		} else if isResult && names[at].Made && stem != framePrefix {
			return names[at].Name
		}
	}
}

// bind makes f's name mean f, whatever it meant before.
func bind(record *store.Workspace, f store.FrameName) error {
	at := indexOf(record.Frames, f.Name)
	if at < 0 && len(record.Frames) >= maxFrames {
		if at = slices.IndexFunc(record.Frames, func(old store.FrameName) bool { return old.Made }); at < 0 {
			return fault.TooLarge.Errorf("the workspace has its limit of %d frames: delete some files or frames", maxFrames)
		}
	}
	if at >= 0 {
		record.Frames = slices.Delete(record.Frames, at, at+1)
	}
	record.Frames = append(record.Frames, f)
	return nil
}

// NameResult is an engine.Request's NameFrame.
func (w *Workspace) NameResult(asked string) string {
	return chooseName(w.Record().Frames, asked, true)
}

// AddResults names frames that SQL or code has made, and tells the model of them. asked has names by id.
func (w *Workspace) AddResults(ctx context.Context, frames []store.Frame, asked map[string]string) (added []Frame, text string, err error) {
	if len(frames) == 0 {
		return nil, "", nil
	}
	var replaces []bool
	err = w.Update(context.WithoutCancel(ctx), func(record *store.Workspace) error {
		added, replaces = nil, nil
		for _, frame := range frames {
			name := chooseName(record.Frames, asked[frame.ID], true)
			added, replaces = append(added, Frame{name, frame}), append(replaces, indexOf(record.Frames, name) >= 0)
			if err := bind(record, store.FrameName{Name: name, ID: frame.ID, Made: true}); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	for i, frame := range added {
		text = paragraphs(text, "Saved "+w.Describe(ctx, frame))
		if wanted := frameName(asked[frame.ID]); wanted != framePrefix && !strings.EqualFold(wanted, frame.Name) {
			text += fmt.Sprintf("\n%s is still the user's file. This result is %s.", wanted, frame.Name)
		} else if replaces[i] {
			text += "\nIt takes the place of the earlier " + frame.Name + "."
		}
	}
	return added, text, nil
}

// NameTables names the tables of a file, whose Names are the file's own for them. They
// take the place of those of its earlier version, which it returns.
func NameTables(record *store.Workspace, file string, tables []Frame) (named []Frame, replaced []store.FrameName, err error) {
	isOld := func(f store.FrameName) bool { return f.File == file }
	for _, f := range record.Frames {
		if isOld(f) {
			replaced = append(replaced, f)
		}
	}
	named = []Frame{}
	for _, table := range tables {
		name := chooseName(record.Frames, table.Name, false)
		if at := slices.IndexFunc(replaced, func(old store.FrameName) bool { return old.Table == table.Name }); at >= 0 {
			name = replaced[at].Name
		}
		if err := bind(record, store.FrameName{Name: name, ID: table.ID, File: file, Table: table.Name}); err != nil {
			return nil, nil, err
		}
		named = append(named, Frame{name, table.Frame})
	}
	record.Frames = slices.DeleteFunc(record.Frames, func(f store.FrameName) bool { return slices.Contains(replaced, f) })
	for i, f := range record.Frames {
		if f.Made && len(replaced) > 0 {
			record.Frames[i].Predates = replaced[0].Name
		}
	}
	return named, replaced, nil
}

// warnOfOutdated tells a model which of the frames that text names may hold a file's earlier data.
func warnOfOutdated(names []store.FrameName, text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r != '_' && isSeparator(r) })
	var lines []string
	for _, f := range names {
		if f.Predates != "" && slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(word, f.Name) }) {
			lines = append(lines, fmt.Sprintf("%s was made before the file of %s was replaced or deleted. If it came from that, it is out of date.", f.Name, f.Predates))
		}
	}
	return Trim(strings.Join(lines, "\n"), maxNotesBytes)
}

// Give adds stored frames: by their names, and unnamed ones after their files. Each is added
// only once, so that a caller can repeat them after a tool has reused a name or a frame has been deleted.
func (w *Workspace) Give(ctx context.Context, named map[string]string, unnamed []string) error {
	if len(named)+len(unnamed) > maxFrames {
		return fault.TooLarge.Errorf("frames: there are more than the limit of %d", maxFrames)
	}
	var frames []Frame
	given := w.Record().Given
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if name == "" || len(name) > maxNameBytes {
			return fault.Invalid.Errorf("frames: a name is empty, or longer than %d bytes", maxNameBytes)
		}
		if id, repeated := given[name]; !repeated || id != named[name] {
			frames = append(frames, Frame{name, store.Frame{ID: named[name]}})
		}
	}
	for _, id := range unnamed {
		if given[id] == "" {
			frames = append(frames, Frame{"", store.Frame{ID: id}})
		}
	}
	if len(frames) == 0 {
		return nil
	}
	for i := range frames {
		var err error
		if frames[i].Frame, err = w.services.Store.Frame(ctx, w.Caller(), frames[i].ID); err != nil {
			return err
		}
	}
	return w.Update(ctx, func(record *store.Workspace) error { return give(record, frames) })
}

func give(record *store.Workspace, frames []Frame) error {
	if record.Given == nil {
		record.Given = map[string]string{}
	}
	for _, frame := range frames {
		isFile, key := frame.Origin.Kind == "file", frame.Name
		if frame.Name == "" {
			if isFile {
				frame.Name, _, _ = strings.Cut(strings.ToLower(frame.Origin.Name), ".")
			}
			key, frame.Name = frame.ID, chooseName(record.Frames, frame.Name, false)
		}
		if record.Given[key] == frame.ID {
			continue
		}
		record.Given[key] = frame.ID
		if err := bind(record, store.FrameName{Name: frame.Name, ID: frame.ID, Made: !isFile}); err != nil {
			return err
		}
	}
	if len(record.Given) > maxFrames {
		return fault.TooLarge.Errorf("frames: the workspace has been given its limit of %d", maxFrames)
	}
	return nil
}
