package config

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"glovebox/internal/testkit/manualtest"
)

// defaults lists every key of a section, with its default as the manual spells it.
func defaults(section reflect.Value, key string, into map[string]string) {
	t := section.Type()
	switch {
	case isPlain(t) && section.IsZero(), t.Kind() == reflect.Interface, t == reflect.TypeFor[map[string]any](), t == reflect.TypeFor[[]any]():
		into[key] = ""
	case isPlain(t):
		into[key] = fmt.Sprintf("`%v`", section.Interface())
	case t.Kind() == reflect.Map:
		defaults(reflect.Zero(t.Elem()), key+".NAME", into)
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Pointer:
		defaults(reflect.Zero(t.Elem()), key, into)
	default:
		for declared, field := range section.Fields() {
			if name, _, _ := strings.Cut(declared.Tag.Get("toml"), ","); name != "" && name != "-" {
				defaults(field, strings.TrimPrefix(key+"."+name, "."), into)
			}
		}
	}
}

func TestTheManualHasEverySettingAndItsDefault(t *testing.T) {
	want := map[string]string{}
	defaults(reflect.ValueOf(*Default()), "", want)
	for _, row := range regexp.MustCompile("(?m)^\\| (`[a-z][^|]*) \\|([^|]*)\\|").FindAllStringSubmatch(manualtest.Read(t, "configuration").Text, -1) {
		// A row may have several keys, and then has their defaults in the same order.
		keys := strings.Split(strings.ReplaceAll(row[1], "`", ""), ", ")
		documented := append(strings.Split(strings.TrimSpace(row[2]), ", "), make([]string, len(keys))...)
		for i, key := range keys {
			if actual, exists := want[key]; !exists {
				t.Errorf("the manual has %s, which is no setting or stands twice", key)
			} else if documented[i] != actual {
				t.Errorf("the manual gives %s the default %q, and the code %q", key, documented[i], actual)
			}
			delete(want, key)
		}
	}
	for key, value := range want {
		t.Errorf("the manual lacks: | `%s` | %s | |", key, value)
	}
}

func TestTheManualHasEveryVariable(t *testing.T) {
	manual, plain := manualtest.Read(t, "configuration").Text, map[string]bool{}
	for key := range plainSettings(reflect.ValueOf(Default()).Elem(), "") {
		plain[variableOf(key)] = true
	}
	c, err := Parse("", nil, func(name string) string {
		if !plain[name] && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("the manual lacks %s", name)
		}
		return ""
	})
	if err == nil {
		_, err = c.ServerOptions()
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestTheManualsExamplesLoad(t *testing.T) {
	variables := []string{
		"BACKEND_KEY=backend", "ANNA_KEY=anna", "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=secret",
		"WAREHOUSE_URL=postgres://reader@localhost/warehouse", "FINANCE_DB_URL=postgres://finance@localhost/warehouse",
	}
	for _, page := range manualtest.Pages(t) {
		for _, example := range page.Blocks("toml") {
			if _, err := load(example, variables...); err != nil {
				t.Errorf("%s: %v", page.Name, err)
			}
		}
	}
}
