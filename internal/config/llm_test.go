package config

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestExtraBody(t *testing.T) {
	noVariables := func(string) string { return "" }
	c, err := Parse("", []byte("[llm.extra_body]\nreasoning = { effort = 'high' }\ntop_k = 20"), noVariables)
	if err != nil {
		t.Fatal(err)
	}
	if sent, _ := json.Marshal(c.LLM.options(noVariables).Model.ExtraBody); string(sent) != `{"reasoning":{"effort":"high"},"top_k":20}` {
		t.Errorf("got %s", sent)
	}
	for setting, want := range map[string]string{
		"extra_body.stream = true": "can't set stream", "extra_body.top_p = nan": "as JSON", "api = 'response'": `"responses"`,
	} {
		if _, err := load("[llm]\n" + setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", setting, err)
		}
	}
}
