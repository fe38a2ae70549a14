package librechat

import (
	"cmp"
	"net/http"
	"net/url"
	"strings"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/store"
)

// A file is one user's, or belongs to an agent or a skill. LibreChat decides who may use
// those, and gives the ids of their files to nobody else.
const (
	kindUser  = "user"
	kindAgent = "agent"
	kindSkill = "skill"
)

// ownerOf makes a tenant of each user, agent and skill in each of LibreChat's own tenants.
func ownerOf(tenant, kind, id string) store.Owner {
	return store.Owner{Key: Name, Tenant: url.QueryEscape(cmp.Or(tenant, "legacy")) + ":" + kind + ":" + url.QueryEscape(id)}
}

// A user is whom a request is for.
type user struct {
	store.Caller
	// Named is who the request says that it is for. It counts only without a token.
	Named string
}

func userOf(r *http.Request, named string) user {
	return user{httpkit.CallerOf(r.Context()).Caller, cmp.Or(r.Header.Get("User-Id"), named)}
}

// tenant returns LibreChat's tenant, if the user came with a token.
func (u user) tenant() (tenant string, verified bool) {
	tenant, _, found := strings.Cut(u.Tenant, ":"+kindUser+":")
	tenant, _ = url.QueryUnescape(tenant) // ownerOf escaped it
	return tenant, found && u.Key == Name
}

// own returns the caller for the user's own files.
//
// With a key, older clients name the user when they upload and run, but not when they
// download. So all files have one owner, and the name is their scope: a request that
// names another user doesn't reach them, and one that names nobody needs only the ids.
func (u user) own() store.Caller {
	if _, verified := u.tenant(); verified || u.Named == "" {
		return store.Caller{Owner: u.Owner}
	}
	return store.Caller{Owner: u.Owner, Scope: store.Scope(Name + ":" + u.Named)}
}

// reader returns the caller for finding the files of a kind.
func (u user) reader(kind, id string) (store.Caller, error) {
	tenant, verified := u.tenant()
	switch {
	case kind == "" || kind == kindUser:
		return u.own(), nil
	case kind != kindAgent && kind != kindSkill:
		return store.Caller{}, fault.Invalid.Errorf("unknown kind %.40q: use user, agent or skill", kind)
	case id == "":
		return store.Caller{}, fault.Invalid.Errorf("the files of the kind %s need its id", kind)
	case verified:
		return store.Caller{Owner: ownerOf(tenant, kind, id)}, nil
	}
	return u.own(), nil
}

// writer is reader for new files. Those of an agent or a skill have no scope, so that every user reaches them.
func (u user) writer(kind, id string) (store.Caller, error) {
	if kind == kindAgent || kind == kindSkill {
		u.Named = ""
	}
	return u.reader(kind, id)
}

// scopeOf reads whose files a query or a form means. Older clients have only entity_id, for an agent.
func scopeOf(r *http.Request, fields url.Values) (u user, kind, id string) {
	kind, id = fields.Get("kind"), fields.Get("id")
	if entity := fields.Get("entity_id"); kind == "" && entity != "" {
		kind, id = kindAgent, entity
	}
	if kind == kindUser {
		return userOf(r, id), kind, id
	}
	return userOf(r, ""), kind, id
}
