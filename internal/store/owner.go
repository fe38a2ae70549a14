// Package store keeps frames, images, files and reports, each under its owner.
package store

// Owner is whom a session, frame, asset or report belongs to.
type Owner struct {
	Key    string `json:"key"`    // the API key's name, never its secret
	Tenant string `json:"tenant"` // divides what one key owns
}

// Scope names a role together with the values of its variables. It is empty
// where no role applies.
type Scope string

// Caller is an owner at work. A caller with a scope reaches only what was made
// under that scope or under none. One without a scope could assume any role, so
// it reaches all that it owns, unless it acts for a model.
type Caller struct {
	Owner
	Scope Scope
	// ForModel marks the agents and the tools, where a model picks the ids. It
	// can't choose a role, so without one it reaches nothing that a role made.
	ForModel bool
}

// Reaches is the one check of access to anything that has an owner.
func (c Caller) Reaches(owner Owner, scope Scope) bool {
	return c.Owner == owner && (scope == "" || scope == c.Scope || c.Scope == "" && !c.ForModel)
}
