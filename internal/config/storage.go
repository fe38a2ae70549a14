package config

import (
	"cmp"
	"errors"
	"time"

	"glovebox/internal/store"
	"glovebox/internal/store/s3"
)

// Storage is the section [storage].
type Storage struct {
	URLLifetime      Duration `toml:"url_lifetime"`
	AssetLifetime    Duration `toml:"asset_lifetime"`
	ReplacedLifetime Duration `toml:"replaced_lifetime"`
	MinFree          Size     `toml:"min_free"`
	KeyQuota         Size     `toml:"key_quota"`
	TenantQuota      Size     `toml:"tenant_quota"`
	S3               S3       `toml:"s3"`
}

func defaultStorage() Storage {
	return Storage{URLLifetime: Duration{7 * day}, ReplacedLifetime: Duration{time.Hour}, S3: S3{Cache: 4 << 30, StallTimeout: Duration{s3.DefaultStallTimeout}}}
}

func (c *Config) store() (store.Options, error) {
	s := c.Storage
	if s.URLLifetime.Duration == 0 || s.ReplacedLifetime.Duration == 0 {
		return store.Options{}, errors.New("storage.url_lifetime and storage.replaced_lifetime must be more than zero")
	}
	o := store.Options{
		Dir: c.DataDir, SigningKey: c.getenv("GLOVEBOX_SIGNING_KEY"), HasReplicas: c.Cluster.Replica != "",
		URLLifetime: s.URLLifetime.Duration, AssetLifetime: s.AssetLifetime.Duration,
		ReplacedLifetime: s.ReplacedLifetime.Duration, MinFreeBytes: int64(s.MinFree),
		Quota:     store.Quota{KeyBytes: int64(s.KeyQuota), TenantBytes: int64(s.TenantQuota)},
		KeyQuotas: map[string]store.Quota{},
	}
	for name, key := range c.Keys {
		o.KeyQuotas[name] = store.Quota{
			KeyBytes:    int64(*cmp.Or(key.Storage, &s.KeyQuota)),
			TenantBytes: int64(*cmp.Or(key.TenantStorage, &s.TenantQuota)),
		}
	}
	err := s.S3.apply(&o, c.getenv)
	return o, err
}
