package config

import (
	"cmp"
	"errors"
	"fmt"

	"glovebox/internal/store"
	"glovebox/internal/store/s3"
)

// S3 is the section [storage.s3]. Credentials come from AWS's usual variables, never from the file.
type S3 struct {
	Bucket       string   `toml:"bucket"`
	Endpoint     string   `toml:"endpoint"`
	Region       string   `toml:"region"`
	Prefix       string   `toml:"prefix"`
	InstanceRole bool     `toml:"instance_role"`
	Cache        Size     `toml:"cache"`
	StallTimeout Duration `toml:"stall_timeout"`
}

func (s S3) apply(to *store.Options, getenv func(string) string) error {
	if s.Bucket == "" {
		if s.Endpoint != "" || s.Prefix != "" {
			return errors.New("storage.s3.bucket is missing: without it, nothing would go to S3")
		}
		return nil
	}
	o := s3.Options{
		Endpoint: s.Endpoint, Bucket: s.Bucket, Prefix: s.Prefix, Region: cmp.Or(s.Region, getenv("AWS_REGION")),
		AccessKey: getenv("AWS_ACCESS_KEY_ID"), SecretKey: getenv("AWS_SECRET_ACCESS_KEY"), SessionToken: getenv("AWS_SESSION_TOKEN"),
		StallTimeout: s.StallTimeout.Duration,
	}
	if o.Endpoint == "" {
		if o.Region == "" {
			return errors.New("storage.s3 needs an endpoint, or for AWS a region")
		}
		o.Endpoint = "https://s3." + o.Region + ".amazonaws.com"
	}
	// A pod's role announces itself. The machine's is asked for only if the operator says so.
	podRole := getenv("AWS_WEB_IDENTITY_TOKEN_FILE")+getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")+getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") != ""
	o.UseRole = s.InstanceRole || podRole && o.AccessKey == ""
	if !o.UseRole && (o.AccessKey == "" || o.SecretKey == "") {
		return errors.New("storage.s3 has no credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or storage.s3.instance_role")
	}
	bucket, err := s3.New(o)
	if err != nil {
		return fmt.Errorf("storage.s3: %w", err)
	}
	to.Remote, to.CacheBytes = bucket, int64(s.Cache)
	return nil
}
