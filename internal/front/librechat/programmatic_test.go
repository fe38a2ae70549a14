package librechat_test

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/servertest"
)

const programmatic = "/exec/programmatic"

type round struct {
	Token string                `json:"continuation_token"`
	Calls []struct{ ID string } `json:"tool_calls"`
}

func begin(t *testing.T, c servertest.Client, code string) (r round) {
	t.Helper()
	c.Post(t, programmatic, object{"code": code, "tools": []object{{"name": "ask"}}, "user_id": "ada"}).Want(t, http.StatusOK, "tool_call_required").Decode(t, &r)
	return r
}

func (r round) answer(value any) object {
	return object{"continuation_token": r.Token, "tool_results": []object{{"call_id": r.Calls[0].ID, "result": value, "is_error": false}}}
}

func TestOnlyItsUserContinuesARunAndOnlyOnce(t *testing.T) {
	ada := as(t, "ada")
	first := begin(t, ada, "print(await ask() + 1)")
	as(t, "bob").Post(t, programmatic, first.answer(1)).Want(t, http.StatusNotFound)
	ada.Post(t, programmatic, object{"continuation_token": first.Token}).Want(t, http.StatusBadRequest, first.Calls[0].ID)
	ada.Post(t, programmatic, first.answer(int64(9007199254740993))).Want(t, http.StatusOK, `"status":"completed"`, `"stdout":"9007199254740994\n"`)
	ada.Post(t, programmatic, first.answer(1)).Want(t, http.StatusNotFound)
}

func TestWithAKeyTheFilesAreTheUsersWhoBegan(t *testing.T) {
	keyed := door(t).With("X-API-Key", apiKey)
	var end outcome
	keyed.Post(t, programmatic, begin(t, keyed, "open('made.txt', 'w').write(await ask())").answer("secret")).Want(t, http.StatusOK).Decode(t, &end)
	if !reaches(t, keyed.With("User-Id", "ada"), "", end.Files[0]) || reaches(t, keyed.With("User-Id", "bob"), "", end.Files[0]) {
		t.Error("the file is not its user's alone")
	}
}

func TestAResultThatIsTooLargeEndsTheRun(t *testing.T) {
	ada := as(t, "ada")
	first := begin(t, ada, "await ask()")
	ada.Post(t, programmatic, first.answer(make([]byte, 1<<20))).Want(t, http.StatusOK, `"status":"error"`, "limits.result")
	ada.Post(t, programmatic, first.answer(1)).Want(t, http.StatusNotFound)
}

func TestCancelling(t *testing.T) {
	ada, request := as(t, "ada"), object{"request_id": "mine"}
	first := begin(t, ada, "await ask()\nawait asyncio.sleep(600)")
	var cancelling sync.WaitGroup
	defer cancelling.Wait()
	cancelling.Go(func() {
		servertest.Eventually(t, "the run is cancelled", func() bool {
			as(t, "bob").Post(t, programmatic+"/cancel", request).Want(t, http.StatusOK, "false")
			return strings.Contains(string(ada.Post(t, programmatic+"/cancel", request).Body), "true")
		})
	})
	ada.With("X-LibreChat-Code-Request-ID", "mine").Post(t, programmatic, first.answer(1)).Want(t, http.StatusOK, `"status":"error"`, "Interrupted")
}

func TestHangingUpStopsTheRun(t *testing.T) {
	s := servertest.Shared(t)
	ctx, hangUp := context.WithCancel(t.Context())
	request := testkit.Must(http.NewRequestWithContext(ctx, http.MethodPost, door(t).URL+programmatic,
		strings.NewReader(`{"lang": "bash", "code": "sleep 600", "timeout": 600000}`)))
	request.Header = as(t, "ada").With("Content-Type", "application/json").Header
	go http.DefaultClient.Do(request) //nolint:errcheck // it is never answered
	servertest.Eventually(t, "the run has begun", func() bool { return s.Engine.Stats().Running == 1 })
	hangUp()
	servertest.Eventually(t, "it has stopped", func() bool { return s.Engine.Stats().Running == 0 })
}
