package engine

import (
	"bytes"
	"context"
	"io"
	"strings"

	"glovebox/internal/budget"
	"glovebox/internal/engine/box"
)

// maxOriginSize is how much of its code a saved frame remembers.
const maxOriginSize = 16 << 10

// input is the bulk of a request: its code, arguments, variables and files.
type input struct {
	spool                                *budget.Spool
	codeBytes, argumentsBytes, bodyBytes int
	files                                []inputFile
	origin                               string // the start of the code
}

type inputFile struct {
	name, hostPath string
	content        *io.SectionReader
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
	for _, file := range r.Files {
		if err == nil {
			var content *io.SectionReader
			content, err = in.spool.Append(bytes.NewReader(file.Content))
			in.files = append(in.files, inputFile{file.Name, file.Path, content})
		}
	}
	if err != nil {
		in.spool.Close()
		return nil, err
	}
	r.Code, r.Arguments, r.Variables, r.Files = "", nil, nil, nil
	return in, nil
}

// body is that of the message to the guest.
func (in *input) body() *io.SectionReader {
	return io.NewSectionReader(in.spool, 0, int64(in.bodyBytes))
}

func (in *input) fileBytes() int64 { return in.spool.Size() - int64(in.bodyBytes) }

func (in *input) placeFiles(ctx context.Context, b *box.Box) (err error) {
	for _, file := range in.files {
		if file.hostPath != "" {
			err = b.PutHostFile(ctx, file.name, file.hostPath)
		} else {
			_, err = b.PutFile(ctx, file.name, file.content)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
