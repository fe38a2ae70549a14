package agent

import (
	"cmp"
	"slices"

	"glovebox/internal/agent/llm"
)

// transcript is all that the model is sent: the instructions, earlier turns,
// the question, and the work on it so far.
type transcript struct {
	messages []llm.Message
	// earlier is how many messages, after the first, are from earlier questions.
	earlier int
}

func newTranscript(instructions string, q Question, model string) transcript {
	var t transcript
	t.add(llm.System, instructions)
	for _, turn := range q.History {
		t.add(llm.Role(turn.Role), turn.Content)
		// Question.check refuses a bad state.
		if state, _ := turn.state(); state.Model == model && llm.Role(turn.Role) == llm.Assistant {
			t.messages[len(t.messages)-1].Reasoning = state.Reasoning
		}
	}
	t.earlier = len(t.messages) - 1
	t.messages = append(t.messages, llm.Message{Role: llm.User, Content: llm.Text(q.Text)})
	return t
}

// add keeps to what the strictest chat templates accept: no empty message, and
// no two in a row from one speaker.
func (t *transcript) add(role llm.Role, text string) {
	content := llm.Text(cmp.Or(text, "(nothing)"))
	if last := len(t.messages) - 1; last >= 0 && t.messages[last].Role == role {
		t.messages[last].Content += "\n\n" + content
		return
	}
	t.messages = append(t.messages, llm.Message{Role: role, Content: content})
}

// addReply adds a reply whose calls, if it has any, were not run.
func (t *transcript) addReply(text string, reasoning llm.Reasoning) {
	t.add(llm.Assistant, text)
	t.messages[len(t.messages)-1].Reasoning = reasoning
}

// shorten gives up what the model needs least, and reports whether there was
// any: first the bulk of old results and drafts, then the earliest question,
// and last the oldest reasoning.
func (t *transcript) shorten() bool {
	const keep, latest = 300, 2
	shortened := false
	for i := t.earlier + 2; i < len(t.messages)-latest; i++ {
		if text := string(t.messages[i].Content); len(text) > 2*keep {
			t.messages[i].Rewrite(Trim(text, keep))
			shortened = true
		}
	}
	if shortened {
		return true
	}
	if t.earlier == 0 {
		oldest := slices.IndexFunc(t.messages, func(m llm.Message) bool { return !m.Empty() })
		if oldest >= 0 {
			t.messages[oldest].Reasoning = llm.Reasoning{}
		}
		return oldest >= 0
	}
	dropped := min(2, t.earlier)
	t.messages, t.earlier = slices.Delete(t.messages, 1, 1+dropped), t.earlier-dropped
	return true
}
