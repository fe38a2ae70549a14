package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

var (
	// variablesWithoutKey are spelt like keys, as that is how nearest compares them.
	variablesWithoutKey = []string{"config", "api_key", "listen", "signing_key", "cluster.secret"}
	// othersVariables are read by the clients and by the compose files.
	othersVariables = []string{"GLOVEBOX_URL", "GLOVEBOX_SOURCE"}
)

// serviceLink matches what Kubernetes and Docker's links set for a service whose
// name is, or begins with, glovebox.
var serviceLink = regexp.MustCompile(`^GLOVEBOX_(\w+_)?(SERVICE_(HOST|PORT\w*)=|PORT_\d+_(TCP|UDP|SCTP)\w*=|PORT=(tcp|udp|sctp)://)`)

// checkVariables refuses a NAME=VALUE that looks like a setting and is none, since
// the operator believes it to be in force. Any other GLOVEBOX_ name may be a
// script's own, so those are only logged.
func (c *Config) checkVariables(environment []string) error {
	keys := slices.Clone(variablesWithoutKey)
	for key := range plainSettings(reflect.ValueOf(c).Elem(), "") {
		keys = append(keys, key)
	}
	known := append(secretVariables(reflect.ValueOf(*c)), othersVariables...)
	for _, key := range keys {
		known = append(known, variableOf(key))
	}
	all := fileKeys(reflect.TypeFor[Config](), "", nil)
	var mistakes []error
	for _, variable := range slices.Sorted(slices.Values(environment)) {
		name, value, _ := strings.Cut(variable, "=")
		if value == "" || slices.Contains(known, name) || serviceLink.MatchString(variable) {
			continue
		}
		prefix, rest, _ := strings.Cut(strings.ToLower(name), "_")
		if !isTypo(prefix, "glovebox") {
			continue
		}
		section, _, _ := strings.Cut(rest, "_")
		inFile := slices.IndexFunc(all, func(key string) bool { return variableOf(key) == name })
		switch near := nearest(rest, keys); {
		case len(near) > 0 && inFile >= 0:
			mistakes = append(mistakes, fmt.Errorf("the variable %s is no setting: %s can only be set in the file", name, all[inFile]))
		case len(near) > 0:
			for i, key := range near {
				near[i] = variableOf(key)
			}
			mistakes = append(mistakes, fmt.Errorf("the variable %s is no setting%s", name, didYouMean(near)))
		case slices.Contains([]string{"listen", "keys", "datasources", "roles"}, section):
			mistakes = append(mistakes, fmt.Errorf("the variable %s is no setting: what is under %s can only be set in the file", name, section))
		case strings.HasPrefix(name, variablePrefix):
			c.strayVariables = append(c.strayVariables, name)
		}
	}
	return errors.Join(mistakes...)
}

// secretVariables returns the variables that the settings name, which may be called anything.
func secretVariables(v reflect.Value) (names []string) {
	switch v.Kind() {
	case reflect.Map:
		for _, element := range v.Seq2() {
			names = append(names, secretVariables(element)...)
		}
	case reflect.Struct:
		for declared, field := range v.Fields() {
			if key := declared.Tag.Get("toml"); strings.HasSuffix(key, "_env") {
				names = append(names, field.String())
			} else if key != "" {
				names = append(names, secretVariables(field)...)
			}
		}
	default:
	}
	return names
}

// suggestKey ends the message about a key of the file that is no setting.
func suggestKey(wrong []string) string {
	near := nearest(strings.ToLower(strings.Join(wrong, "_")), fileKeys(reflect.TypeFor[Config](), "", wrong))
	if len(near) == 0 {
		return "; docs/configuration.md lists them"
	}
	return didYouMean(near)
}

// fileKeys lists the keys and tables of t. Where the operator chooses a table's
// name, it takes the one that the wrong key has there, or leaves the table out.
func fileKeys(t reflect.Type, prefix string, wrong []string) (keys []string) {
	switch {
	case isPlain(t):
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Pointer:
		return fileKeys(t.Elem(), prefix, wrong)
	case t.Kind() == reflect.Map && len(wrong) > 0:
		return fileKeys(t.Elem(), prefix+wrong[0]+".", wrong[1:])
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
			if name == "" || name == "-" {
				continue
			}
			var rest []string
			if len(wrong) > 0 && isTypo(wrong[0], name) {
				rest = wrong[1:]
			}
			keys = append(append(keys, prefix+name), fileKeys(field.Type, prefix+name+".", rest)...)
		}
	}
	return keys
}

// nearest returns the dotted keys that may have been meant by wrong, which is in
// lower case and has _ between all its parts.
func nearest(wrong string, keys []string) []string {
	flat := func(key string) string { return strings.ToLower(strings.ReplaceAll(key, ".", "_")) }
	closest := func(keys []string) []string {
		distance := func(key string) int { return levenshtein.ComputeDistance(wrong, flat(key)) }
		return []string{slices.MinFunc(keys, func(a, b string) int { return distance(a) - distance(b) })}
	}
	var section string // the longest that wrong begins with
	for _, key := range keys {
		if own := key[:strings.LastIndexByte(key, '.')+1]; len(own) > len(section) && strings.HasPrefix(wrong, flat(own)) {
			section = own
		}
	}
	var typos, elsewhere, siblings []string
	for _, key := range keys {
		if isTypo(wrong, flat(key)) || wrong+"_env" == flat(key) {
			typos = append(typos, key)
		}
		if name := strings.TrimPrefix(wrong, flat(section)); flat(key) == name || isTail(name, key) {
			elsewhere = append(elsewhere, key)
		}
		if section != "" && strings.HasPrefix(key, section) {
			siblings = append(siblings, key)
		}
	}
	switch {
	case len(typos) > 0:
		return closest(typos)
	case len(elsewhere) > 0:
		return elsewhere
	case len(siblings) > 0:
		return closest(siblings)
	}
	return nil
}

// isTail reports whether name is key without some of its sections.
func isTail(name, key string) bool {
	_, tail, found := strings.Cut(key, ".")
	return found && (strings.ReplaceAll(tail, ".", "_") == name || isTail(name, tail))
}

// isTypo allows two slips, which is one swap of letters, and fewer in a short word.
func isTypo(wrong, right string) bool {
	return levenshtein.ComputeDistance(wrong, right) <= min(2, len(right)/3)
}

func didYouMean(names []string) string { return "; did you mean " + strings.Join(names, " or ") + "?" }
