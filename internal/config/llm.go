package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"glovebox/internal/agent"
	"glovebox/internal/agent/llm"
)

// LLM is the section [llm].
type LLM struct {
	BaseURL        string         `toml:"base_url"`
	Model          string         `toml:"model"`
	APIKeyEnv      string         `toml:"api_key_env"`
	API            string         `toml:"api"`
	ExtraBody      map[string]any `toml:"extra_body"`
	Temperature    *float64       `toml:"temperature"`
	MaxReplyTokens int            `toml:"max_reply_tokens"`
	TextTools      bool           `toml:"text_tools"`
	Retries        int            `toml:"retries"`

	MaxSteps   int      `toml:"max_steps"`
	MaxTokens  int64    `toml:"max_tokens"`
	MaxRepairs int      `toml:"max_repairs"`
	Timeout    Duration `toml:"timeout"`

	TenantQuestions int `toml:"tenant_questions"`
}

func defaultLLM() LLM {
	o := agent.DefaultOptions()
	return LLM{
		Retries: o.Model.Retries, TenantQuestions: o.TenantQuestions,
		MaxSteps: o.Budget.Steps, MaxTokens: o.Budget.Tokens, MaxRepairs: o.Budget.Repairs, Timeout: Duration{o.Budget.Time},
	}
}

func (l LLM) check() error {
	address, err := url.Parse(l.BaseURL)
	switch {
	case l.BaseURL != "" && (err != nil || address.Host == "" || (address.Scheme != "http" && address.Scheme != "https")):
		return errors.New("llm.base_url must be an http or https URL, such as http://127.0.0.1:11434/v1")
	case l.API != "" && l.API != llm.ChatAPI && l.API != llm.ResponsesAPI:
		return fmt.Errorf("llm.api must be %q or %q, and is %q", llm.ChatAPI, llm.ResponsesAPI, l.API)
	case l.MaxSteps < 1 || l.MaxTokens < 1 || l.TenantQuestions < 1 || l.Timeout.Duration <= 0:
		return errors.New("llm.max_steps, llm.max_tokens, llm.tenant_questions and llm.timeout must be more than zero")
	case l.MaxRepairs < 0 || l.Retries < 0 || l.MaxReplyTokens < 0:
		return errors.New("llm.max_repairs, llm.retries and llm.max_reply_tokens can't be negative")
	}
	for _, field := range []string{"model", "messages", "input", "tools", "stream"} {
		if _, set := l.ExtraBody[field]; set {
			return fmt.Errorf("llm.extra_body can't set %s, which Glovebox writes itself", field)
		}
	}
	if _, err := json.Marshal(l.ExtraBody); err != nil {
		return fmt.Errorf("llm.extra_body can't be sent as JSON: %w", err)
	}
	return nil
}

// options allows the key's variable to be unset, since local servers need no
// key. One that does answers 401, and that error names the setting.
func (l LLM) options(getenv func(string) string) agent.Options {
	return agent.Options{
		Model: llm.Options{
			BaseURL: l.BaseURL, Model: l.Model, APIKey: strings.TrimSpace(getenv(l.APIKeyEnv)), API: l.API, ExtraBody: l.ExtraBody,
			Temperature: l.Temperature, MaxReplyTokens: l.MaxReplyTokens, TextTools: l.TextTools, Retries: l.Retries,
		},
		Budget: agent.Budget{Steps: l.MaxSteps, Tokens: l.MaxTokens, Repairs: l.MaxRepairs, Time: l.Timeout.Duration},

		TenantQuestions: l.TenantQuestions,
	}
}
