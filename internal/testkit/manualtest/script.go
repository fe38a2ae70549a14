package manualtest

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

// Script returns a page's examples as one bash script. Shell examples stand as
// they are. Any other is the input of a function, such as example_python, that
// the caller defines, so an example that nothing tries fails the script.
func (p Page) Script() string {
	var script strings.Builder
	for _, example := range p.Examples {
		if example.Language == "sh" {
			script.WriteString(example.Text)
		} else {
			fmt.Fprintf(&script, "example_%s <<'END_OF_EXAMPLE'\n%sEND_OF_EXAMPLE\n", cmp.Or(example.Language, "text"), example.Text)
		}
	}
	return script.String()
}

// Check compares what the script printed with the page. In a shell example, a
// line that is a comment is part of the output, and … stands for any text.
func (p Page) Check(output string) error {
	for _, promise := range regexp.MustCompile("(?m)^# (.*)$").FindAllStringSubmatch(strings.Join(p.Blocks("sh"), ""), -1) {
		pattern := strings.ReplaceAll(regexp.QuoteMeta(promise[1]), "…", ".*?")
		at := regexp.MustCompile(pattern).FindStringIndex(output)
		if at == nil {
			return fmt.Errorf("the output lacks %s", promise[1])
		}
		output = output[at[1]:]
	}
	return nil
}
