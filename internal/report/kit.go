package report

import (
	"context"
	"os"
	"path/filepath"

	"glovebox/web"
)

// kit is the built bundles: in memory, those that go in a report's file.
type kit struct {
	dir   string
	files map[string]string
}

func (b *Builder) loadKit(ctx context.Context) (*kit, error) {
	if loaded := b.kit.Load(); loaded != nil {
		return loaded, nil
	}
	dir, err := web.BuildKit(ctx, b.tools)
	if err != nil {
		return nil, err
	}
	loaded := &kit{dir: dir, files: map[string]string{}}
	for _, name := range append([]string{web.ShellScript, web.ShellStyles, web.ExportScript, web.BootScript, web.FrameStyles}, web.FrameScripts...) {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		loaded.files[name] = string(content)
	}
	b.kit.Store(loaded)
	return loaded, nil
}
