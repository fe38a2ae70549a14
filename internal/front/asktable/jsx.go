package asktable

import (
	"errors"
	"net/http"

	"glovebox/internal/fault"
	"glovebox/internal/httpkit"
	"glovebox/internal/report"
)

// compileJSX answers as the Babel service does: whatever is wrong with the request is a 400.
func compileJSX(reports *report.Builder) httpkit.Handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		var request struct {
			Code *string `json:"code"`
		}
		if err := httpkit.ReadLooseJSON(r, &request); fault.KindOf(err) == fault.Invalid {
			return httpkit.Refuse(http.StatusBadRequest, "%s", err)
		} else if err != nil {
			return err
		}
		if request.Code == nil {
			return httpkit.Refuse(http.StatusBadRequest, `the request needs "code": the JSX to compile`)
		}
		compiled, err := reports.Compile(r.Context(), *request.Code)
		if _, ok := errors.AsType[report.Diagnostics](err); ok {
			return httpkit.Refuse(http.StatusBadRequest, "%s", err)
		} else if err != nil {
			return err
		}
		return httpkit.WriteJSON(w, http.StatusOK, map[string]string{"compiledCode": compiled})
	}
}
