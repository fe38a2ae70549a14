package api

import (
	"net/http"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
)

func (a *API) tenantRoutes() []httpkit.Route {
	return []httpkit.Route{{
		Pattern: "DELETE /v1/tenants/{id}", Handle: a.deleteTenant,
		Doc: httpkit.Doc{
			ID: "deleteTenant", Summary: "Remove all that one of this key's tenants owns", Status: http.StatusNoContent,
			Description: "Percent-encode the name. Its runs end, and a request that is still in progress can store nothing afterwards.",
		},
	}}
}

func (a *API) deleteTenant(w http.ResponseWriter, r *http.Request) error {
	owner, tenant := callerOf(r).Owner, r.PathValue("id")
	if owner.Tenant != "" && owner.Tenant != tenant {
		return fault.Forbidden.Errorf("one tenant can't remove another: send no %s header, or that tenant's", httpkit.TenantHeader)
	}
	owner.Tenant = tenant
	// Sessions go first, everywhere, so that none stores something afterwards. The
	// store refuses the writes of other requests that are still in progress.
	a.Engine.DropRuns(owner)
	a.Engine.DropSessions(owner)
	if err := a.TellPeers(r); err != nil {
		return err
	}
	return noContent(w, a.Store.DeleteTenant(r.Context(), owner))
}
