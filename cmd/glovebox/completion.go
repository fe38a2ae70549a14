package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// The scripts ask the binary, so they never fall behind it. Where it offers
// nothing, the shell completes a file's name.
var completionScripts = map[string]string{
	"bash": `_glovebox() {
	mapfile -t COMPREPLY < <(glovebox completion bash --line="${COMP_LINE:0:COMP_POINT}")
}
complete -o default -F _glovebox glovebox
`,
	"zsh": `#compdef glovebox
_glovebox() {
	local -a offers=(${(f)"$(glovebox completion zsh --line="${words[1,CURRENT]}")"})
	if (( $#offers )); then compadd -- $offers; else _files; fi
}
if [[ $funcstack[1] == _glovebox ]]; then _glovebox "$@"; else compdef _glovebox glovebox; fi
`,
	"fish": `complete -c glovebox -a '(glovebox completion fish --line=(commandline -cp))'
`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	Line  string `hidden:"" help:"Print the words that could end this command line."`
}

func (*completionCommand) Help() string {
	return `Examples:

	source <(glovebox completion bash)
	glovebox completion fish > ~/.config/fish/completions/glovebox.fish`
}

func (c *completionCommand) Run(parsed *kong.Context) error {
	text := completionScripts[c.Shell]
	if c.Line != "" {
		text = strings.Join(completions(parsed.Model.Node, c.Line), "")
	}
	_, err := fmt.Print(text)
	return err
}

func completions(command *kong.Node, line string) (lines []string) {
	words := strings.Split(line, " ")
	typed := words[len(words)-1]
	for _, word := range words[:len(words)-1] {
		if i := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			command = command.Children[i]
		}
	}
	offer := func(word string) {
		if word != "" && strings.HasPrefix(word, typed) {
			lines = append(lines, word+"\n")
		}
	}
	if strings.HasPrefix(typed, "-") {
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			offer("--" + flag.Name)
		}
		return lines
	}
	for _, child := range command.Children {
		offer(child.Name)
	}
	for _, argument := range command.Positional {
		for _, value := range argument.EnumSlice() {
			offer(value)
		}
	}
	return lines
}
