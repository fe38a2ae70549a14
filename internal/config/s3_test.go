package config

import (
	"fmt"
	"strings"
	"testing"
)

// Loading a configuration sends nothing, so no server is needed.
func TestS3(t *testing.T) {
	const bucket, endpoint = "GLOVEBOX_STORAGE_S3_BUCKET=charts", "GLOVEBOX_STORAGE_S3_ENDPOINT=http://127.0.0.1:8333"
	const key, secret = "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=secret"
	equal(t, mustLoad(t, "", key, secret).Store.Remote, nil)

	o := mustLoad(t, "[storage.s3]\nprefix = '/prod/'\ncache = '1GiB'", bucket, endpoint, key, secret).Store
	equal(t, []any{fmt.Sprint(o.Remote), o.CacheBytes}, []any{"the bucket charts/prod/ at 127.0.0.1:8333", int64(1 << 30)})

	for want, variables := range map[string][]string{
		"storage.s3.bucket is missing": {endpoint, key, secret},
		"needs an endpoint":            {bucket, key, secret},
		"has no credentials":           {bucket, endpoint, key},
		"must be a URL":                {bucket, endpoint + "/charts", key, secret},
	} {
		if _, err := load("", variables...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
