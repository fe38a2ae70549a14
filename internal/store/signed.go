package store

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"glovebox/internal/fault"
)

// ContentPath is where a server offers signed URLs, which look like
//
//	/content/KEY/TENANT/ID/NAME?sig=EXPIRY.MAC
//
// The MAC covers all the rest. There is one parameter, because an ampersand
// rarely survives a model, Markdown and HTML.
const ContentPath = "/content/"

const maxURLName = 64

// signedURL returns a URL for r, and when it expires.
func (s *Store) signedURL(ctx context.Context, r *record, name string) (string, time.Time) {
	// Rounded up, so that a URL is never dead on arrival.
	expires := earliest(s.now().Add(s.options.URLLifetime), r.expires).Add(time.Second - 1).Truncate(time.Second).UTC()
	resource := strings.TrimPrefix(r.Owner.prefix(), ownersPrefix) + r.ID + "/" + urlName(name)
	expiry := strconv.FormatInt(expires.Unix(), 10)
	return s.baseURL(ctx) + ContentPath + resource + "?sig=" + expiry + "." + s.mac(resource, expiry), expires
}

// ExpiredURLError is the refusal of a URL that was good until At.
type ExpiredURLError struct{ At time.Time }

func (e ExpiredURLError) Error() string {
	return "this URL expired at " + e.At.Format(time.RFC3339) + ": get the asset or report by its id for a new one"
}

func (s *Store) mac(resource, expiry string) string {
	mac := hmac.New(sha256.New, s.signingKey)
	mac.Write([]byte(expiry + "." + resource)) // an expiry has no dot, so the two can't be split another way
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

// Sign returns a code for text that only the processes which share this store can make.
func (s *Store) Sign(text string) string { return s.mac(text, "text") }

// urlName is a file's name in characters that no client escapes or tidies away.
func urlName(name string) string {
	safe := strings.Map(func(r rune) rune {
		if r == '.' || r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, path.Base(name))
	safe = safe[max(0, len(safe)-maxURLName):]
	if strings.Trim(safe, ".") == "" {
		return "file"
	}
	return safe
}

// OpenSigned opens the asset or report at a signed URL, for anyone who has it.
func (s *Store) OpenSigned(ctx context.Context, u *url.URL) (*Content, error) {
	resource, err := s.verify(u)
	if err != nil {
		return nil, err
	}
	owner, id := path.Split(path.Dir(resource))
	k, _ := kindOf(id)
	r, err := s.openLive(ctx, ownersPrefix+owner+k.dir()+id)
	if err != nil {
		return nil, err
	}
	s.markFetched(ctx, r)
	return r.content()
}

// verify returns the part of u's path that was signed. It interprets nothing until the MAC holds.
func (s *Store) verify(u *url.URL) (string, error) {
	resource, found := strings.CutPrefix(u.Path, ContentPath)
	signatures := u.Query()["sig"]
	if found && len(signatures) == 1 {
		expiry, mac, _ := strings.Cut(signatures[0], ".")
		if hmac.Equal([]byte(mac), []byte(s.mac(resource, expiry))) {
			if seconds, err := strconv.ParseInt(expiry, 10, 64); err != nil || s.now().Unix() >= seconds {
				return "", fault.Forbidden.Errorf("%w", ExpiredURLError{time.Unix(seconds, 0).UTC()})
			}
			return resource, nil
		}
	}
	return "", fault.Forbidden.Errorf("this URL's signature is missing or wrong: use the whole URL, exactly as it was given")
}
