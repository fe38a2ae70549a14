package client

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Problem is the server's refusal of a request, in the form of RFC 9457.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	// Diagnostics say why a report was refused.
	Diagnostics []Diagnostic `json:"diagnostics"`
	// Choices are the readings of an ambiguous file. Pass one in ImportOptions.
	Choices []Choice `json:"choices"`
	// Question is what the report agent asks back. Reply to it with FollowUp as the Conversation.
	Question string       `json:"question"`
	FollowUp Conversation `json:"follow_up"`
	// RetryAfter is how long a busy server asks to be left alone.
	RetryAfter time.Duration `json:"-"`
}

func (p *Problem) Error() string {
	return fmt.Sprintf("glovebox: %s (HTTP %d)", cmp.Or(p.Detail, p.Title, http.StatusText(p.Status)), p.Status)
}

func readProblem(resp *http.Response) *Problem {
	// The status is worth returning even if the body can't be read.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	var problem Problem
	if json.Unmarshal(body, &problem) != nil {
		// A proxy answered, not Glovebox.
		problem = Problem{Detail: fmt.Sprintf("%.200s", strings.TrimSpace(string(body)))}
	}
	problem.Status = resp.StatusCode
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		problem.RetryAfter = time.Duration(seconds) * time.Second
	}
	return &problem
}
