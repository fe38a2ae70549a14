package guest

import "strings"

// Instance returns the language of a further interpreter in a session, which has a
// process and variables of its own. The empty name is that of the usual one.
func (l *Language) Instance(name string) *Language {
	if name == "" {
		return l
	}
	instance := *l
	instance.Name, instance.Session.Instance = l.Name+"/"+name, name
	return &instance
}

// LookupInstance is Lookup for a name that may be an Instance's.
func LookupInstance(name string) *Language {
	name, instance, _ := strings.Cut(name, "/")
	if l := Lookup(name); l != nil {
		return l.Instance(instance)
	}
	return nil
}
