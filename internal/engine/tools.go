package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"glovebox/internal/budget"
	"glovebox/internal/fault"
	"glovebox/internal/guest"
)

const (
	// maxToolsBytes bounds the names and descriptions of a run's tools.
	maxToolsBytes = 1 << 20
	// maxArgumentsDepth is within what the JSON parsers of callers take.
	maxArgumentsDepth = 256
)

// Tool is a function of the caller's that the code may call.
type Tool struct {
	Name string
	// Function, if set, is what the code calls it. Either name is made an identifier first.
	Function    string
	Description string
	Parameters  json.RawMessage // a JSON Schema, or nil
}

// ToolCall is the code's word, so only its form can be trusted: Name is one of the
// run's tools, and Arguments is a JSON object.
type ToolCall struct {
	ID        string          `json:"-"`
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

// ToolResult answers the call of that id. With an Error, the call raises an exception.
type ToolResult struct {
	ID    string
	Value json.RawMessage // nil is null
	Error *string
}

// offerTools checks a request's tools, and returns them as the guest is to have them, and their names.
func offerTools(language *guest.Language, tools []Tool) ([]guest.Tool, map[string]bool, error) {
	if len(tools) > maxNames {
		return nil, nil, fault.Invalid.Errorf("tools has %d entries, above the limit of %d", len(tools), maxNames)
	}
	var offered []guest.Tool
	size, byFunction, names := 0, map[string]string{}, map[string]bool{}
	for i, tool := range tools {
		function := language.FunctionName(cmp.Or(tool.Function, tool.Name))
		var schema struct {
			Properties map[string]json.RawMessage `json:"properties"`
		}
		switch other, taken := byFunction[function]; {
		case strings.TrimSpace(tool.Name) == "" || len(tool.Name) > maxNameSize || strings.Contains(tool.Name, "\x00"):
			return nil, nil, fault.Invalid.Errorf("tools[%d] needs a name, of at most %d bytes of text", i, maxNameSize)
		case names[tool.Name]:
			return nil, nil, fault.Invalid.Errorf("tools has %q twice", tool.Name)
		case taken:
			return nil, nil, fault.Invalid.Errorf("tools has %q and %q, which would both be the function %s: rename one", other, tool.Name, function)
		case len(tool.Parameters) > maxToolsBytes:
			return nil, nil, fault.TooLarge.Errorf("the parameters of the tool %q are above the limit of %d bytes", tool.Name, maxToolsBytes)
		case len(tool.Parameters) > 0 && json.Unmarshal(tool.Parameters, &schema) != nil:
			return nil, nil, fault.Invalid.Errorf("the parameters of the tool %q must be a JSON Schema of an object", tool.Name)
		}
		byFunction[function], names[tool.Name] = tool.Name, true
		parameters := append([]string{}, slices.Sorted(maps.Keys(schema.Properties))...)
		if size += len(tool.Name) + len(tool.Description) + len(strings.Join(parameters, `","`)); size > maxToolsBytes {
			return nil, nil, fault.TooLarge.Errorf("the names and descriptions in tools are above the limit of %d bytes", maxToolsBytes)
		}
		offered = append(offered, guest.Tool{Name: tool.Name, Function: function, Description: tool.Description, Parameters: parameters})
	}
	return offered, names, nil
}

// A round is the calls that the code makes together.
type round struct {
	idStart string        // a call's id is this and its place in the round
	count   int           // of calls
	text    *budget.Spool // the calls, as the guest sent them
	results chan *budget.Spool
}

func (r *round) id(i int) string { return fmt.Sprintf("%s%d", r.idStart, i+1) }

func (r *round) calls() ([]ToolCall, error) {
	text, err := r.text.Bytes()
	var calls []ToolCall
	if err == nil {
		err = json.Unmarshal(text, &calls)
	}
	for i := range calls {
		calls[i].ID = r.id(i)
	}
	return calls, err
}

// check counts the calls that the guest has sent, unless they are not what a runner would send.
func (r *round) check(offered map[string]bool) error {
	text, err := r.text.Bytes()
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('[') || !utf8.Valid(text) || !json.Valid(text) {
		return guest.Violation("its tool calls are not a JSON list")
	}
	for decoder.More() { // one by one, since a few megabytes can hold millions
		var call ToolCall
		switch {
		case r.count == guest.MaxRoundCalls:
			return guest.Violation("it made more than %d tool calls at once", guest.MaxRoundCalls)
		case decoder.Decode(&call) != nil || !bytes.HasPrefix(call.Arguments, []byte("{")) || tooDeep(call.Arguments):
			return guest.Violation("the arguments of a tool call are not a JSON object of at most %d levels", maxArgumentsDepth)
		case !offered[call.Name]: // a thread may have outlived the call that had it
			return fault.Invalid.Errorf("%.40q is not one of this run's tools", call.Name)
		}
		r.count++
	}
	if r.count == 0 {
		return guest.Violation("its list of tool calls is empty")
	}
	return nil
}

// tooDeep takes valid JSON.
func tooDeep(text []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(text) && depth <= maxArgumentsDepth; i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxArgumentsDepth
}

// inOrder returns a result for each call, or says why these are not that.
func (r *round) inOrder(results []ToolResult, mostBytes int) ([]ToolResult, error) {
	const advice = "nothing was taken: send one result for each call"
	places := make(map[string]int, r.count)
	for i := range r.count {
		places[r.id(i)] = i
	}
	ordered, size := make([]ToolResult, r.count), 0
	for _, result := range results {
		i, known := places[result.ID]
		switch hasValue := len(result.Value) > 0 && string(result.Value) != "null"; {
		case !known:
			return nil, fault.Invalid.Errorf("results has the id %.80q, which is not a call that the run waits for; %s", result.ID, advice)
		case ordered[i].ID != "":
			return nil, fault.Invalid.Errorf("results has %q twice; %s", result.ID, advice)
		case hasValue && result.Error != nil:
			return nil, fault.Invalid.Errorf("the result for %q has both a value and an error", result.ID)
		case hasValue && !json.Valid(result.Value):
			return nil, fault.Invalid.Errorf("the value for %q is not JSON", result.ID)
		case result.Error != nil:
			result.Error = new(clip(*result.Error, maxErrorText))
			size += len(*result.Error)
		case !hasValue:
			result.Value = json.RawMessage("null")
		}
		ordered[i], size = result, size+len(result.Value)
	}
	if missing := slices.IndexFunc(ordered, func(result ToolResult) bool { return result.ID == "" }); missing >= 0 {
		return nil, fault.Invalid.Errorf("results answers %d of %d calls, and lacks %q; %s", len(results), r.count, r.id(missing), advice)
	}
	if size > mostBytes {
		return nil, fault.TooLarge.Errorf("the results are %d bytes, above the limit of %d (limits.result): send less, or an error", size, mostBytes)
	}
	return ordered, nil
}

// writeResults writes the body of the reply to guest.CallTools. The values pass as they are, so numbers stay exact.
func writeResults(w io.Writer, results []ToolResult) error {
	before := "["
	for _, result := range results {
		key, value := "value", []byte(result.Value)
		if result.Error != nil {
			key = "error"
			value, _ = json.Marshal(*result.Error) // a string always has a JSON form
		}
		if _, err := fmt.Fprintf(w, `%s{"%s":%s}`, before, key, value); err != nil {
			return err
		}
		before = ","
	}
	_, err := io.WriteString(w, "]")
	return err
}
