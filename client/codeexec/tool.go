package codeexec

// Tool describes the component to a model, as function-calling APIs expect.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is a JSON Schema. A call's arguments can go straight to Invoke.
	Parameters map[string]any `json:"parameters"`
}

const toolDescription = `Runs a Python or JavaScript program in a sandbox and returns the value of its main function as JSON.
The program must define main. Python has pandas, NumPy and matplotlib.

Python:
def main() -> dict:
    return {"result": sum(n * n for n in range(10))}

JavaScript:
async function main(args) {
  return { result: [3, 1, 2].sort() };
}
module.exports = { main };`

// Metadata returns the component's description as a tool.
func Metadata() Tool {
	return Tool{
		Name:        "execute_code",
		Description: toolDescription,
		Parameters: map[string]any{
			"type":     "object",
			"required": []string{languageInput, scriptInput},
			"properties": map[string]any{
				languageInput: map[string]any{
					"type": "string", "enum": []string{"python", "javascript"},
					"description": "The language of the program.",
				},
				scriptInput: map[string]any{
					"type":        "string",
					"description": "The whole program, which defines main.",
				},
			},
		},
	}
}
