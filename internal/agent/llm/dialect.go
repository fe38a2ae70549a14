package llm

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
)

// The values of Options.API.
const (
	ChatAPI      = "chat"
	ResponsesAPI = "responses"
)

// dialect is what a server has asked for in its refusals. No field is ever
// unset again, so a request is adapted only a few times.
type dialect struct {
	// responses: OpenAI's models take tools and reasoning together only on that API.
	responses bool
	// renamedLimit: OpenAI's newer models require max_completion_tokens, which several other servers ignore.
	renamedLimit bool
	// fillReasoning: DeepSeek and Kimi want reasoning_content even in a turn that has none.
	fillReasoning bool
	// noStreamOptions, noStream and noInclude: the server, or the model, refuses that field.
	noStreamOptions, noStream, noInclude bool
}

func isOpenAI(baseURL string) bool {
	address, err := url.Parse(baseURL)
	return err == nil && strings.HasSuffix("."+strings.ToLower(address.Hostname()), ".api.openai.com")
}

// adapt returns the dialect in which to ask again, which is d if r asks for no other.
func (d dialect) adapt(r *refusal, o Options) dialect {
	if r.status == http.StatusTooManyRequests || errors.Is(r, ErrContextFull) {
		return d
	}
	switch {
	case r.wantsResponses() && o.API == "":
		d.responses = true
	case r.mentions("max_completion_tokens"):
		d.renamedLimit = true
	case r.mentions("reasoning_content") && r.mentions("missing", "passed"):
		d.fillReasoning = true
	case r.mentions("encrypted content is not supported"):
		d.noInclude = true
	case r.mentions("stream_options"):
		d.noStreamOptions = true
	case r.mentions("verified to stream", "tools with stream", "'stream' does not support", "streaming is not supported"):
		d.noStream = true
	}
	return d
}
