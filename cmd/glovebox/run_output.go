package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"glovebox/internal/engine"
)

// terminal shows a run to a person: the code's own output, then its result, and
// our remarks on stderr.
type terminal struct {
	lost    context.CancelCauseFunc // ends the run if nobody reads it any more
	err     error
	midLine bool
}

func (t *terminal) show(event engine.Event) {
	_, _ = os.Stderr.WriteString(event.Stderr) // there is nowhere to report this
	if event.Stdout == "" {
		return
	}
	t.midLine = !strings.HasSuffix(event.Stdout, "\n")
	if _, err := os.Stdout.WriteString(event.Stdout); err != nil {
		t.err = err
		t.lost(err)
	}
}

func (t *terminal) conclude(run *engine.Execution, saved []string) {
	if result := string(run.Result); result != "" && result != "null" {
		if t.midLine {
			result = "\n" + result
		}
		fmt.Println(result)
	}
	if run.Error != nil {
		fmt.Fprint(os.Stderr, run.Error.Text())
	}
	if run.Truncated {
		notef("output, images or files were cut at a limit")
	}
	for _, warning := range run.Warnings {
		notef("%s", warning)
	}
	for _, name := range saved {
		notef("saved %s", name)
	}
}

// save writes what a run made into dir, which it creates only if there is
// something, and points the Execution's URLs there. It returns the paths.
func save(ctx context.Context, e *engine.Engine, run *engine.Execution, dir string) ([]string, error) {
	if len(run.Files)+len(run.Images)+len(run.Frames) == 0 {
		return nil, nil
	}
	absolute, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o777)
	}
	if err != nil {
		return nil, fmt.Errorf("can't save the run's files; choose another --out: %w", err)
	}
	// The guest chose the names, so nothing may lead out of the directory.
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	out := &outputs{root: root, absolute: absolute}

	for i := range run.Files {
		file := &run.Files[i]
		file.Expires = time.Time{}
		file.ID, file.URL = file.Name, out.put(ctx, file.Name, *file)
	}
	for i := range run.Images {
		image := &run.Images[i]
		image.Expires = time.Time{}
		if slices.Contains(out.names, image.SavedAs) && strings.EqualFold(path.Ext(image.SavedAs), ".png") {
			image.ID, image.URL = image.SavedAs, out.url(image.SavedAs)
			continue
		}
		image.ID = out.nextFigure()
		image.URL = out.put(ctx, image.ID, *image)
	}
	for _, frame := range run.Frames {
		out.write(frame.ID+".parquet", func(w io.Writer) error {
			return e.ExportFrame(ctx, localUser, frame.ID, engine.Export{Format: "parquet"}, w)
		})
	}
	paths := make([]string, len(out.names))
	for i, name := range out.names {
		paths[i] = filepath.Join(dir, name)
	}
	return paths, out.err
}

// outputs goes on after a failure, so that one bad name doesn't lose the rest.
type outputs struct {
	root     *os.Root
	absolute string
	names    []string
	err      error
}

func (o *outputs) put(ctx context.Context, name string, output engine.Output) (url string) {
	o.write(name, func(w io.Writer) error {
		content, err := output.Open(ctx)
		if err != nil {
			return err
		}
		defer content.Close()
		_, err = io.Copy(w, content)
		return err
	})
	return o.url(name)
}

func (o *outputs) write(name string, fill func(io.Writer) error) {
	var file *os.File
	err := o.root.MkdirAll(path.Dir(name), 0o777)
	if err == nil {
		file, err = o.root.Create(name)
	}
	if err == nil {
		err = errors.Join(fill(file), file.Close())
	}
	if err != nil {
		o.err = errors.Join(o.err, fmt.Errorf("can't save %q: %w", name, err))
		return
	}
	o.names = append(o.names, name)
}

func (o *outputs) url(name string) string {
	return (&url.URL{Scheme: "file", Path: filepath.Join(o.absolute, name)}).String()
}

func (o *outputs) nextFigure() string {
	for number := 1; ; number++ {
		if name := fmt.Sprintf("figure-%d.png", number); !slices.Contains(o.names, name) {
			return name
		}
	}
}
