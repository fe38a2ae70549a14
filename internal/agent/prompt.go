package agent

import (
	"embed"
	"strings"
	"sync"
	"text/template"
)

//go:embed prompts
var promptFiles embed.FS

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.ParseFS(promptFiles, "prompts/*.md", "prompts/tools/*.md"))
})

// prompt fills in the file NAME.md. The files are part of the binary, so a
// fault in one is a bug.
func prompt(name string, data any) string {
	var text strings.Builder
	if err := templates().ExecuteTemplate(&text, name+".md", data); err != nil {
		panic(err)
	}
	return strings.TrimSpace(text.String())
}

// toolPrompt returns a tool's description.
func toolPrompt(name string) string { return prompt(name, nil) }
