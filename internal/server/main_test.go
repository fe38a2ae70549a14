package server_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"glovebox/internal/testkit"
	"glovebox/internal/testkit/modeltest"
	"glovebox/internal/testkit/servertest"
)

// model is the shared server's.
var model *modeltest.Server

func TestMain(m *testing.M) {
	model = modeltest.Start()
	servertest.Configure(fmt.Sprintf(`
		datasources.shop.files = [%q]
		roles.rep = { allow = ["shop.*"], rows = [{ column = "shop.orders.rep", op = "=", variable = "rep" }] }
		%smax_repairs = 1`, testkit.Must(filepath.Abs("testdata/orders.csv")), model.Config()))
	servertest.Main(m, model.Close)
}
