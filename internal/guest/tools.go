package guest

import (
	"slices"
	"strings"
	"unicode"
)

// Tool is one of the caller's functions, as a job offers it to the code.
type Tool struct {
	Name        string   `json:"name"`
	Function    string   `json:"function"` // what the code calls it
	Description string   `json:"description"`
	Parameters  []string `json:"parameters"` // their names
}

// These bound one CallTools message. A guest that has more calls sends several.
const (
	MaxRoundCalls = 1000
	MaxRoundBytes = MaxChunk
)

// A function can't have these names: they are keywords, or the runner depends on them.
const (
	pythonWords = `False None True and as assert async await break class continue def del elif else except finally for
		from global if import in is lambda nonlocal not or pass raise return try while with yield ToolError`
	nodeWords = `arguments await break case catch class const continue debugger default delete do else enum eval export
		extends false finally for function if implements import in instanceof interface let new null package private
		protected public return static super switch this throw true try typeof var void while with yield
		undefined NaN Infinity globalThis global console process require module exports __filename __dirname ToolError
		Array Atomics BigInt Boolean Buffer Date Error Function JSON Map Math Number Object Promise Reflect RegExp Set String Symbol`
	bashWords = `case coproc do done elif else esac fi for function if in select then time until while
		builtin command declare eval exec exit export return set trap unset`
)

// FunctionName returns the name by which the language's code calls a tool. It is always an identifier.
func (l *Language) FunctionName(tool string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, tool)
	words := pythonWords
	switch l.Interpreter() {
	case Node:
		words = nodeWords
	case Bash:
		words = bashWords
	}
	switch {
	case name == "" || unicode.IsDigit(rune(name[0])):
		return "_" + name
	case strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__"), slices.Contains(strings.Fields(words), name):
		return name + "_tool"
	}
	return name
}
