package ragflow

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"glovebox/internal/engine"
	"glovebox/internal/httpkit"
)

// RAGFlow's own limits, which its client counts on.
const (
	artifactsDir     = "artifacts"
	maxArtifacts     = 10
	maxArtifactBytes = 10 << 20
)

var artifactTypes = map[string]string{
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml",
	".pdf": "application/pdf", ".csv": "text/csv", ".json": "application/json", ".html": "text/html",
}

type artifact struct {
	Name     string `json:"name"`
	MimeType string `json:"mime_type"`
	Size     int64  `json:"size"`
	Content  string `json:"content_b64"`
}

// artifactsOf returns the files in ./artifacts and then the figures that aren't
// among them, with a note on each that it had to leave out.
func artifactsOf(ctx context.Context, run *engine.Execution) (kept []artifact, skipped []string) {
	kept = []artifact{}
	add := func(name string, output engine.Output) {
		mimeType, known := artifactTypes[strings.ToLower(path.Ext(name))]
		switch {
		case !known || strings.ContainsAny(name, `/\`) || strings.HasPrefix(name, "."):
			skipped = append(skipped, fmt.Sprintf("left out %q: an artifact is a png, jpg, svg, pdf, csv, json or html file directly in ./artifacts", name))
		case output.Size == 0:
			skipped = append(skipped, fmt.Sprintf("left out %q: it is empty", name))
		case output.Size > maxArtifactBytes:
			skipped = append(skipped, fmt.Sprintf("left out %q: the limit on an artifact is %d MiB", name, maxArtifactBytes>>20))
		case len(kept) == maxArtifacts:
			skipped = append(skipped, fmt.Sprintf("left out %q: the limit is %d artifacts", name, maxArtifacts))
		default:
			content := httpkit.Base64(ctx, httpkit.Content{Size: output.Size, Open: output.Open})
			kept = append(kept, artifact{Name: name, MimeType: mimeType, Size: output.Size, Content: content})
		}
	}
	taken := func(name string) bool {
		return slices.ContainsFunc(kept, func(a artifact) bool { return a.Name == name })
	}
	for _, file := range run.Files {
		add(strings.TrimPrefix(file.Name, artifactsDir+"/"), file)
	}
	number := 0
	for _, image := range run.Images {
		if name, inside := strings.CutPrefix(image.SavedAs, artifactsDir+"/"); inside && taken(name) {
			continue
		}
		name := ""
		for name == "" || taken(name) {
			number++
			name = fmt.Sprintf("figure_%d.png", number)
		}
		add(name, image)
	}
	return kept, skipped
}
