package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"glovebox/internal/datasource"
)

func TestDatasourceLocations(t *testing.T) {
	secrets := map[string]string{"SHOP_URL": "postgres://127.0.0.1/shop", "FINANCE_URL": "postgres://finance@127.0.0.1/shop"}
	c, err := Parse("/etc/glovebox/config.toml", []byte(`
		datasources.relative = { url = "sqlite:shop.db", freshness = "0s", max_size = "1GiB" }
		datasources.absolute.url = "sqlite:///srv/shop.db"
		datasources.files.files = ["sales.csv"]
		datasources.secret.url_env = "SHOP_URL"
		datasources.moved = { url_env = "UNSET", description = "Kept" }
		roles.finance.logins.secret = "FINANCE_URL"`), func(name string) string { return secrets[name] })
	if err != nil {
		t.Fatal(err)
	}
	for _, flag := range []string{"moved=local.sqlite", "sheet=book.xlsx", "server=mysql://127.0.0.1/shop?tls=true"} {
		if _, err := c.AddDatasource(flag); err != nil {
			t.Fatal(err)
		}
	}
	here, _ := os.Getwd()
	want := map[string]datasource.Source{
		"relative": {URL: "sqlite:/etc/glovebox/shop.db", Limits: datasource.Limits{Freshness: time.Nanosecond, MaxMB: 1024}},
		"absolute": {URL: "sqlite:/srv/shop.db"},
		"files":    {Files: []string{"/etc/glovebox/sales.csv"}},
		"secret":   {URL: secrets["SHOP_URL"]},
		"moved":    {URL: "sqlite:" + filepath.Join(here, "local.sqlite"), Description: "Kept"},
		"sheet":    {Files: []string{filepath.Join(here, "book.xlsx")}},
		"server":   {URL: "mysql://127.0.0.1/shop?tls=true"},
	}
	got, err := c.DatasourceOptions()
	if err != nil || !reflect.DeepEqual(got.Sources, want) || got.Roles["finance"].Logins["secret"] != secrets["FINANCE_URL"] {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestOnlyUsersOfDatasourcesNeedTheirSecrets(t *testing.T) {
	for settings, want := range map[string]string{
		`datasources.shop.url_env = "SHOP_URL"`:                       "SHOP_URL, which is not set",
		`roles.finance.logins.shop = "postgres://me:hunter2@db/shop"`: "must be the name of an environment variable",
		`datasources.shop.url_env = "postgres://me:hunter2@db/shop"`:  "must be the name of an environment variable",
	} {
		c, err := Parse("", []byte(settings), func(string) string { return "" })
		if err == nil {
			_, err = c.Options()
		}
		if err != nil {
			t.Fatal(err)
		}
		if _, err := c.DatasourceOptions(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
