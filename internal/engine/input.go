package engine

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"glovebox/internal/budget"
	"glovebox/internal/engine/box"
	"glovebox/internal/jail"
	"glovebox/internal/store"
)

// maxOriginSize is how much of its code a saved frame remembers.
const maxOriginSize = 16 << 10

// input is the bulk of a request: its code, arguments, variables, stdin and files.
type input struct {
	spool                                *budget.Spool
	codeBytes, argumentsBytes, bodyBytes int
	stdin                                *io.SectionReader // nil if it is empty
	removeStdin                          func()            // takes it out of the box again
	files                                []inputFile
	origin                               string // the start of the code
}

type inputFile struct {
	name, hostPath, asset string
	content               *io.SectionReader
	open                  func(context.Context) (io.ReadCloser, error)
}

// takeInput moves the bulk out of r, so that its memory can be collected.
func takeInput(b *budget.Budget, r *Request) (*input, error) {
	in := &input{
		spool: b.NewSpool(), codeBytes: len(r.Code), argumentsBytes: len(r.Arguments),
		bodyBytes: len(r.Code) + len(r.Arguments) + len(r.Variables), origin: strings.Clone(clip(r.Code, maxOriginSize)),
	}
	var err error
	for _, part := range [][]byte{[]byte(r.Code), r.Arguments, r.Variables} {
		if err == nil {
			_, err = in.spool.Write(part)
		}
	}
	if err == nil && r.Stdin != "" {
		in.stdin, err = in.spool.Append(strings.NewReader(r.Stdin))
	}
	for _, file := range r.Files {
		if err == nil {
			var content *io.SectionReader
			content, err = in.spool.Append(bytes.NewReader(file.Content))
			in.files = append(in.files, inputFile{file.Name, file.Path, file.Asset, content, file.Open})
		}
	}
	if err != nil {
		in.spool.Close()
		return nil, err
	}
	r.Code, r.Stdin, r.Arguments, r.Variables, r.Files = "", "", nil, nil, nil
	return in, nil
}

// body is that of the message to the guest.
func (in *input) body() *io.SectionReader {
	return io.NewSectionReader(in.spool, 0, int64(in.bodyBytes))
}

func (in *input) fileBytes() int64 { return in.spool.Size() - int64(in.bodyBytes) }

func (in *input) stdinPath() string {
	if in.stdin == nil {
		return ""
	}
	return jail.StdinPath
}

func (in *input) placeFiles(ctx context.Context, st *store.Store, b *box.Box) (err error) {
	for _, file := range in.files {
		switch {
		case file.hostPath != "":
			err = b.PutHostFile(ctx, file.name, file.hostPath)
		case file.asset != "":
			file.open = func(ctx context.Context) (io.ReadCloser, error) { return st.OpenAsset(ctx, b.Caller(), file.asset) }
			err = placeOpened(ctx, b, file)
		case file.open != nil:
			err = placeOpened(ctx, b, file)
		default:
			_, err = b.PutFile(ctx, file.name, file.content)
		}
		if err != nil {
			return err
		}
	}
	if in.stdin != nil {
		in.removeStdin, err = b.PutStdin(in.stdin)
	}
	return err
}

func placeOpened(ctx context.Context, b *box.Box, file inputFile) error {
	content, err := file.open(ctx)
	if err != nil {
		return fmt.Errorf("files: %.100q: %w", file.name, err)
	}
	defer content.Close()
	_, err = b.PutFile(ctx, file.name, content)
	return err
}
