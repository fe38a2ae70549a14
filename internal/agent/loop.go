package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"glovebox/internal/agent/llm"
	"glovebox/internal/fault"
)

// maxCallsPerReply stops a model that repeats itself from spending the whole time budget at once.
const maxCallsPerReply = 16

// loop is the work on one question.
type loop struct {
	model     *llm.Client
	modelName string
	budget    Budget
	goal      goal
	workspace *Workspace
	tools     []Tool

	transcript transcript
	journal    journal
	draft      draft
	usage      Usage
	repairs    int
	// reasoning is that of the latest reply.
	reasoning llm.Reasoning
	// made are the frames that the tools added.
	made []Frame
	// review, if a goal sets it as it accepts an answer, asks the model to look at that answer again.
	review string
	// accepted is that answer, which stands unless a better one follows.
	accepted string
}

// run calls the model, and its tools, until the goal accepts an answer.
func (l *loop) run(ctx context.Context, q Question) (string, error) {
	answer, err := l.converse(ctx, q)
	if err != nil {
		l.draft.withdraw()
	}
	if err != nil && l.accepted != "" {
		return l.accepted, nil
	}
	return answer, err
}

func (l *loop) converse(ctx context.Context, q Question) (string, error) {
	data, err := l.workspace.overview(ctx)
	if err != nil {
		return "", err
	}
	l.transcript = newTranscript(l.goal.instructions(briefing{
		Data: data, Preference: q.Preference, UserProfile: q.UserProfile, Today: time.Now().Format(time.DateOnly),
	}), q, l.modelName)

	for {
		reply, err := l.ask(ctx)
		if err == nil {
			err = l.workspace.Refresh(ctx) // files may have come and gone while the model wrote
		}
		if err != nil {
			return "", err
		}
		switch {
		case reply.CutOff:
			// Half a statement can be valid and wrong, so none of it runs.
			l.transcript.addReply(Trim(string(reply.Content), maxErrorBytes), reply.Reasoning)
			err = l.sendBack(fault.Invalid.Errorf("the reply was cut off at the model's limit on length"), prompt("cut_off", nil))
		case len(reply.Calls) > 0:
			err = l.callTools(ctx, reply.Message)
		default:
			var answer string
			if answer, err = l.goal.accept(ctx, l, string(reply.Content)); !mendable(err) && l.review == "" {
				return answer, err
			}
			l.draft.withdraw()
			l.transcript.addReply(string(reply.Content), reply.Reasoning)
			if l.review != "" {
				l.transcript.add(llm.User, l.review)
				l.accepted, l.review = answer, ""
				continue
			}
			err = l.sendBack(err, l.goal.repairRequest(l.workspace, string(reply.Content), Trim(err.Error(), maxErrorBytes)))
		}
		if err != nil {
			return "", err
		}
	}
}

// sendBack asks for a repair, if any are left.
func (l *loop) sendBack(cause error, request string) error {
	if l.repairs >= l.budget.Repairs {
		return fault.Invalid.Errorf("the model's answer still can't be used after %s (llm.max_repairs): %w", count(l.repairs, "repair"), cause)
	}
	l.repairs++
	l.transcript.add(llm.User, request)
	return nil
}

// ask gets the model's next reply, within the budget.
func (l *loop) ask(ctx context.Context) (llm.Reply, error) {
	if l.usage.ModelCalls >= l.budget.Steps {
		return llm.Reply{}, fault.Invalid.Errorf("there was no answer within the budget of %s (llm.max_steps)", count(l.budget.Steps, "step"))
	}
	spent := l.usage.InputTokens + l.usage.OutputTokens
	if spent >= l.budget.Tokens {
		return llm.Reply{}, fault.Invalid.Errorf("there was no answer within the budget of %d tokens (llm.max_tokens)", l.budget.Tokens)
	}
	request := llm.Request{
		MustAnswer: l.usage.ModelCalls == l.budget.Steps-1,
		OnRetry: func(cause error, wait time.Duration) {
			l.draft.withdraw()
			l.journal.retitle(fmt.Sprintf("Trying again in %.1f s: %s", wait.Seconds(), OneLine(cause.Error(), 2*maxCellRunes)))
		},
	}
	if clean := l.goal.preview(ctx, l.workspace); clean != nil && l.draft.notify != nil {
		request.OnText = func(text string) { l.draft.grow(text, clean) }
	}
	for _, tool := range l.tools {
		request.Tools = append(request.Tools, llm.Tool{Name: tool.Name, Description: tool.Description, Parameters: tool.Parameters})
	}
	if request.MustAnswer {
		l.transcript.add(llm.User, prompt("last_step", nil))
	}

	const title = "Ask the model"
	l.journal.begin(Step{Kind: KindModel, Title: title})
	reply, err := l.complete(ctx, request)
	l.journal.current().Title = title
	if err != nil {
		l.journal.fail(err)
		return llm.Reply{}, err
	}
	l.reasoning = reply.Reasoning
	l.usage.ModelCalls++
	l.usage.InputTokens += reply.InputTokens
	l.usage.OutputTokens += reply.OutputTokens
	switch {
	case reply.CutOff:
		l.draft.withdraw()
		l.journal.end(false, "The reply was cut off.")
	case len(reply.Calls) > 0:
		l.draft.withdraw()
		l.journal.end(true, string(reply.Content))
	default:
		l.journal.end(true, "")
	}
	return reply, nil
}

// complete shortens the transcript for as long as the model finds it too long.
func (l *loop) complete(ctx context.Context, request llm.Request) (llm.Reply, error) {
	for {
		request.Messages = l.transcript.messages
		reply, err := l.model.Complete(ctx, request)
		if !errors.Is(err, llm.ErrContextFull) || !l.transcript.shorten() {
			return reply, err
		}
	}
}

// callTools runs calls in the order in which they were written, even those meant
// as parallel: a later one may use an earlier one's frame or variable.
func (l *loop) callTools(ctx context.Context, message llm.Message) error {
	l.transcript.messages = append(l.transcript.messages, message)
	for i, call := range message.Calls {
		text := fmt.Sprintf("This did not run: make at most %d calls in one reply.", maxCallsPerReply)
		if i < maxCallsPerReply {
			var err error
			if text, err = l.callTool(ctx, call.Function); err != nil {
				return err
			}
		}
		l.transcript.messages = append(l.transcript.messages, llm.Message{Role: llm.ToolResult, CallID: call.ID, Content: llm.Text(text)})
	}
	return nil
}

func (l *loop) callTool(ctx context.Context, call llm.Function) (string, error) {
	found := slices.IndexFunc(l.tools, func(t Tool) bool { return t.Name == call.Name })
	if found < 0 {
		text := prompt("unknown_tool", map[string]any{"Name": OneLine(call.Name, maxCellRunes), "Tools": l.tools})
		l.journal.begin(Step{Kind: KindTool, Title: "Call a tool that doesn't exist", Tool: call.Name, Input: string(call.Arguments)})
		l.journal.end(false, text)
		return text, nil
	}
	tool := l.tools[found]
	input := tool.input([]byte(call.Arguments))
	l.journal.begin(Step{Kind: KindTool, Title: strings.TrimSpace(tool.Name + " " + OneLine(input, maxCellRunes)), Tool: tool.Name, Input: input})
	result, err := tool.Call(ctx, l.workspace, []byte(call.Arguments))
	if err != nil {
		l.journal.fail(err)
		return "", err
	}
	l.made = append(l.made, result.Frames...)
	if result.Execution != nil {
		l.journal.current().Images = Links(result.Execution.Images)
	}
	l.goal.observe(tool.Name, input, &result)
	l.journal.end(!result.Failed, result.Text)
	return result.Text, nil
}

// abandon removes what a failed attempt made, since no reply will tell of it.
func (l *loop) abandon(ctx context.Context) {
	l.workspace.Close()
	_ = l.workspace.services.Store.DeleteEach(ctx, l.workspace.Caller(), l.workspace.Made()) // the question's own error matters more
}
