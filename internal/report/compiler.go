package report

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"glovebox/internal/engine"
	"glovebox/internal/fault"
)

const (
	maxHelpers     = 4
	helperMemoryMB = 1024
	compileTimeout = 10 * time.Second
	maxReplyBytes  = 64 << 20
)

// compiler keeps the jailed helpers that run esbuild. Each takes one source at a
// time, so a source that kills its helper fails alone.
type compiler struct {
	engine *engine.Engine
	turns  chan struct{}

	mu     sync.Mutex
	idle   []*engine.Helper
	closed bool
}

func newCompiler(e *engine.Engine) *compiler {
	return &compiler{engine: e, turns: make(chan struct{}, min(max(runtime.GOMAXPROCS(0), 2), maxHelpers))}
}

func (c *compiler) checkSize(code string) error {
	if limit := c.engine.Limits().CodeBytes; len(code) > limit {
		return fault.TooLarge.Errorf("the code is %d bytes, past the limit of %d (limits.code)", len(code), limit)
	}
	return nil
}

func (c *compiler) compile(ctx context.Context, request transformation) (transformed, error) {
	if err := c.checkSize(request.Code); err != nil {
		return transformed{}, err
	}
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-ctx.Done():
		return transformed{}, ctx.Err()
	}

	// A helper that has waited may have died meanwhile, so only a new one's death is the source's doing.
	for helper := c.takeIdle(); ; helper = nil {
		fresh := helper == nil
		if fresh {
			var err error
			if helper, err = c.engine.StartSelf(ctx, helperName, helperMemoryMB); err != nil {
				return transformed{}, err
			}
		}
		result, err := exchange(helper, request)
		if err == nil {
			c.putIdle(helper)
			return result, result.Diagnostics.refuse(request.Code)
		}
		helper.Close()
		if fresh || errors.Is(err, os.ErrDeadlineExceeded) {
			return transformed{}, Diagnostics{{
				Kind: "syntax", Message: "the code is nested too deeply, or is too complex, to compile",
				Suggestion: "split it into smaller components, and keep data in frames",
			}}.refuse(request.Code)
		}
	}
}

func exchange(helper *engine.Helper, request transformation) (transformed, error) {
	if err := helper.Conn.SetDeadline(time.Now().Add(compileTimeout)); err != nil {
		return transformed{}, err
	}
	requests := json.NewEncoder(helper.Conn)
	requests.SetEscapeHTML(false)
	if err := requests.Encode(request); err != nil {
		return transformed{}, err
	}
	var result transformed
	err := json.NewDecoder(io.LimitReader(helper.Conn, maxReplyBytes)).Decode(&result)
	return result, err
}

func (c *compiler) takeIdle() *engine.Helper {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) == 0 {
		return nil
	}
	helper := c.idle[len(c.idle)-1]
	c.idle = c.idle[:len(c.idle)-1]
	return helper
}

func (c *compiler) putIdle(helper *engine.Helper) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		helper.Close()
		return
	}
	c.idle = append(c.idle, helper)
}

func (c *compiler) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, helper := range c.idle {
		helper.Close()
	}
	c.idle, c.closed = nil, true
}
