package manualtest

import "testing"

func TestCheckWantsEachPromiseInOrder(t *testing.T) {
	page := Page{Examples: []Example{{"sh", "one\n# a…c\ntwo   # a remark\n# d.\n"}, {"python", "# another remark\n"}}}
	for output, kept := range map[string]bool{"abc\nd.": true, "d.\nabc": false, "a\nc\nd.": false, "abc\nde": false} {
		if err := page.Check(output); (err == nil) != kept {
			t.Errorf("%q gave %v", output, err)
		}
	}
}
