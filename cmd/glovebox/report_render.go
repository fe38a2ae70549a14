package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"glovebox/internal/report"
)

type reportRenderCommand struct {
	File string `arg:"" help:"The report, in JSX or TSX; - is stdin."`

	reportFlags
	dataFlags
}

func (*reportRenderCommand) Help() string {
	return `The report loads sales.csv with load_dataframe("df_sales"). It is tried in a sandbox, and nothing is written unless that works. No model is needed.

Examples:

	glovebox report render sales.jsx --data sales.csv --out sales.html
	glovebox report render q3.tsx --data orders.xlsx --data targets.csv --locale de-DE --out q3.pdf`
}

func (c *reportRenderCommand) Run(ctx context.Context, g *globals) (err error) {
	if err := c.check(append([]string{c.File}, c.Data...)...); err != nil {
		return err
	}
	code, err := c.read()
	if err != nil {
		return err
	}
	if len(c.Data) == 0 {
		return errors.New(`a report needs data: give --data sales.csv, which it loads with load_dataframe("df_sales")`)
	}
	cfg, err := g.config()
	if err == nil {
		err = c.checkExport(cfg)
	}
	if err != nil {
		return err
	}
	services, err := g.scratch(cfg)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(services.Close(), err) }()

	spec := c.spec()
	spec.Code = string(code)
	if _, spec.Frames, err = c.load(ctx, services.Services, localUser); err != nil {
		return err
	}
	made, err := services.Reports.Create(ctx, localUser, spec)
	if diagnostics, ok := errors.AsType[report.Diagnostics](err); ok {
		return fmt.Errorf("%s doesn't work:\n%w", c.File, diagnostics)
	} else if err != nil {
		return err
	}
	return c.save(ctx, services.Services, made)
}

func (c *reportRenderCommand) read() ([]byte, error) {
	if c.File == "-" {
		return io.ReadAll(os.Stdin)
	}
	return os.ReadFile(c.File)
}
