package config

import (
	"strings"
	"testing"

	"glovebox/internal/testkit"
)

func TestMisspeltVariablesAreRefused(t *testing.T) {
	for name, want := range map[string]string{
		"GLOVEBOX_LIMITS_POLICY":        "did you mean GLOVEBOX_POLICY or GLOVEBOX_MCP_POLICY?",
		"GLOVEBOX_PLOICY":               "did you mean GLOVEBOX_POLICY?",
		"GLOVEBOX_LIMIT_MEMORY":         "did you mean GLOVEBOX_LIMITS_MEMORY?",
		"GLOVEBOX_LIMITS_MEMORY_MB":     "did you mean GLOVEBOX_LIMITS_MEMORY?",
		"GLOVEBOX_LIMITS__TIMEOUT":      "did you mean GLOVEBOX_LIMITS_TIMEOUT?",
		"GLOVEBOX_TIMEOUT":              "did you mean GLOVEBOX_LIMITS_TIMEOUT or ",
		"GLOVEBOX_S3_BUCKET":            "did you mean GLOVEBOX_STORAGE_S3_BUCKET?",
		"GLOVEBOX_STORAGE_BUCKET":       "did you mean GLOVEBOX_STORAGE_S3_BUCKET?",
		"GLOVEBOX_APIKEY":               "did you mean GLOVEBOX_API_KEY?",
		"GLOVEBOX_LLM_API_KEY":          "GLOVEBOX_LLM_API_KEY_ENV",
		"GLOVBOX_POLICY":                "did you mean GLOVEBOX_POLICY?",
		"glovebox_policy":               "did you mean GLOVEBOX_POLICY?",
		"GLOVEBOX_LLM_EXTRA_BODY":       "llm.extra_body can only be set in the file",
		"GLOVEBOX_CLUSTER_PEERS":        "cluster.peers can only be set in the file",
		"GLOVEBOX_DATASOURCES_SHOP_URL": "only be set in the file",
	} {
		err := Default().checkVariables([]string{name + "=secret"})
		if err == nil || !strings.Contains(err.Error(), name) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s gave %v, want %q", name, err, want)
		}
	}
}

func TestVariablesThatAreNotOursAreLeftAlone(t *testing.T) {
	c := testkit.Must(parse(`
llm.api_key_env = "GLOVEBOX_LLM_KEY"
keys.backend.key_env = "GLOVEBOX_KEYS_BACKEND"
datasources.shop.url_env = "GLOVEBOX_DATASOURCES_SHOP"`))
	err := c.checkVariables(strings.Fields(`
		GLOVEBOX_LLM_KEY=k GLOVEBOX_KEYS_BACKEND=k GLOVEBOX_DATASOURCES_SHOP=u GLOVEBOX_URL=u GLOVEBOX_SOURCE=s GLOVEBOX_CLUSTER_SECRET=s
		GLOVEBOX_SERVICE_HOST=h GLOVEBOX_SERVICE_PORT=1 GLOVEBOX_SERVICE_PORT_HTTP=1 GLOVEBOX_PORT=tcp://h:1 GLOVEBOX_PORT_9385_TCP=tcp://h:1
		GLOVEBOX_PORT_9385_TCP_ADDR=h GLOVEBOX_MCP_SERVICE_HOST=h GLOVEBOX_MCP_PORT=tcp://h:1 GLOVEBOX_MCP_PORT_80_TCP_PROTO=tcp
		GLOVEBOX_LIMITS_POLICY= PATH=p POLICY=p GLOVEBOX_VERSION=1 GLOVEBOX_PORT=8080`))
	equal(t, err, nil)
	equal(t, c.strayVariables, []string{"GLOVEBOX_PORT", "GLOVEBOX_VERSION"})
}

func TestLoadChecksTheEnvironment(t *testing.T) {
	t.Setenv("GLOVEBOX_LIMITS_POLICY", "strict")
	if _, err := Load("/dev/null"); err == nil || !strings.Contains(err.Error(), "GLOVEBOX_POLICY") {
		t.Errorf("got %v", err)
	}
}
