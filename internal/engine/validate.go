package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"glovebox/internal/engine/box"
	"glovebox/internal/fault"
)

const (
	minMemoryMB = 16
	// These keep a job's header within what the protocol allows.
	maxEnvBytes  = 128 << 10
	maxArgsBytes = 32 << 10
	maxNames     = 1000
	maxNameSize  = 255
)

func checkPolicy(policy Policy) error {
	if policy != Standard && policy != Strict {
		return fault.Invalid.Errorf("unknown policy %.40q: use standard or strict", policy)
	}
	return nil
}

// checkSandbox checks s and fills in the operator's defaults.
func (e *Engine) checkSandbox(s *Sandbox) error {
	language, err := s.Language.lookup()
	if err != nil {
		return err
	}
	s.Language = Language(language.Name)
	s.Policy = cmp.Or(s.Policy, e.options.Policy)
	s.MemoryMB = cmp.Or(s.MemoryMB, e.limits.MemoryMB)
	switch {
	case s.Policy == Standard && e.options.Policy == Strict:
		return fault.Invalid.Errorf("policy is standard, but this server's is strict, and a request can't loosen it")
	case language.Commands && s.Policy == Strict:
		return fault.Invalid.Errorf("%s starts processes, which the strict policy does not allow: use python or nodejs", s.Language)
	case language.Commands && s.AllowedImports != nil && !slices.Contains(s.AllowedImports, "subprocess"):
		return fault.Invalid.Errorf("%s can't keep to allowed_imports: leave that out, or list subprocess in it", s.Language)
	case s.MemoryMB > e.limits.MaxMemoryMB:
		return fault.Invalid.Errorf("memory_mb is %d, above this server's ceiling of %d", s.MemoryMB, e.limits.MaxMemoryMB)
	case s.MemoryMB < minMemoryMB:
		return fault.Invalid.Errorf("memory_mb is %d, and must be at least %d", s.MemoryMB, minMemoryMB)
	}
	return cmp.Or(checkPolicy(s.Policy), checkNames("allowed_imports", s.AllowedImports), checkNames("install", s.Install))
}

func checkNames(field string, names []string) error {
	if len(names) > maxNames {
		return fault.Invalid.Errorf("%s has %d names, above the limit of %d", field, len(names), maxNames)
	}
	for _, name := range names {
		if name == "" || len(name) > maxNameSize {
			return fault.Invalid.Errorf("%s has %.40q, which is no package's name", field, name)
		}
	}
	return nil
}

// check refuses a request that is wrong, and otherwise fills in the operator's defaults.
func (e *Engine) check(r *Request) error {
	if limit := cmp.Or(r.MaxCodeBytes, e.limits.CodeBytes); len(r.Code) > limit {
		return fault.TooLarge.Errorf("the code is %d bytes, above the limit of %d", len(r.Code), limit)
	}
	if !utf8.ValidString(r.Code) {
		return fault.Invalid.Errorf("the code is not UTF-8 text")
	}
	r.Code = strings.TrimPrefix(r.Code, "\ufeff")
	r.Timeout = cmp.Or(r.Timeout, e.limits.Timeout)
	if r.Timeout < 0 || r.Timeout > e.limits.MaxTimeout {
		return fault.Invalid.Errorf("timeout_ms is %d, and must be between 1 and this server's ceiling of %d",
			r.Timeout.Milliseconds(), e.limits.MaxTimeout.Milliseconds())
	}
	if err := cmp.Or(checkObject("arguments", &r.Arguments), checkObject("variables", &r.Variables)); err != nil {
		return err
	}
	switch r.Mode {
	case Cell, Function, Script:
	case "":
		r.Mode = Cell
		if r.Arguments != nil {
			r.Mode = Function
		}
	default:
		return fault.Invalid.Errorf("unknown mode %.40q: use cell or function", r.Mode)
	}
	if int64(len(r.Stdin)) > e.limits.UploadBytes {
		return fault.TooLarge.Errorf("stdin is %d bytes, above the upload limit of %d", len(r.Stdin), e.limits.UploadBytes)
	}
	if len(r.Frames) > maxNames {
		return fault.Invalid.Errorf("frames has %d names, above the limit of %d", len(r.Frames), maxNames)
	}
	return cmp.Or(e.checkSandbox(&r.Sandbox), checkCommands(r), checkEnv(r.Env), checkArgs(r.Args), checkFiles(r.Files),
		r.Setup.Check(), checkEnv(r.CallEnv), checkContext(r.Context))
}

// checkCommands refuses what a shell has no way to take.
func checkCommands(r *Request) error {
	switch language, err := r.Language.lookup(); {
	case err != nil || !language.Commands:
		return err
	case r.Mode == Function:
		return fault.Invalid.Errorf("%s has no main to call: pass values as variables, env or stdin", r.Language)
	case strings.Contains(r.Code, "\x00"):
		return fault.Invalid.Errorf("the code has a NUL character, which %s can't read", r.Language)
	}
	return nil
}

func checkObject(field string, value *json.RawMessage) error {
	switch text := bytes.TrimSpace(*value); {
	case len(text) == 0 || string(text) == "null":
		*value = nil
	case text[0] != '{':
		return fault.Invalid.Errorf("%s must be a JSON object", field)
	case !utf8.Valid(text):
		return fault.Invalid.Errorf("%s is not UTF-8 text", field)
	}
	return nil
}

func checkEnv(env map[string]string) error {
	size := 0
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.Contains(value, "\x00") {
			return fault.Invalid.Errorf("env can't hold %.40q: a name can't be empty or contain =, and nothing can contain NUL", name)
		}
		if size += len(name) + len(value) + len(`"":"",`); size > maxEnvBytes {
			return fault.TooLarge.Errorf("env is above the limit of %d bytes: pass large values as variables or files", maxEnvBytes)
		}
	}
	return nil
}

func checkArgs(args []string) error {
	size := 0
	for _, arg := range args {
		if strings.Contains(arg, "\x00") {
			return fault.Invalid.Errorf("args can't contain NUL")
		}
		if size += len(arg) + len(`"",`); size > maxArgsBytes {
			return fault.TooLarge.Errorf("args are above the limit of %d bytes: pass large values in files", maxArgsBytes)
		}
	}
	return nil
}

func checkFiles(files []InputFile) error {
	if len(files) > maxNames {
		return fault.Invalid.Errorf("files has %d entries, above the limit of %d", len(files), maxNames)
	}
	seen := make(map[string]bool, len(files))
	for _, file := range files {
		name, err := box.CleanName(file.Name)
		if err != nil {
			return err
		}
		if seen[name] {
			return fault.Invalid.Errorf("files has %.100q twice", name)
		}
		seen[name] = true
	}
	return nil
}
