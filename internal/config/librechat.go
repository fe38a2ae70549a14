package config

import (
	"errors"
	"fmt"

	"glovebox/internal/front/librechat"
)

// LibreChat is the section [librechat].
type LibreChat struct {
	PublicKey string `toml:"public_key"`
	Issuer    string `toml:"issuer"`
	Audience  string `toml:"audience"`
}

func (l LibreChat) tokens() (t librechat.Tokens, err error) {
	if l.PublicKey == "" {
		return t, nil
	}
	if l.Issuer == "" || l.Audience == "" {
		return t, errors.New("librechat.issuer and librechat.audience can't be empty")
	}
	t = librechat.Tokens{Issuer: l.Issuer, Audience: l.Audience}
	if t.Keys, err = librechat.ParseKeys(l.PublicKey); err != nil {
		return t, fmt.Errorf("librechat.public_key (GLOVEBOX_LIBRECHAT_PUBLIC_KEY): %w", err)
	}
	return t, nil
}
