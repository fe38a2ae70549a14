package api_test

import (
	"testing"

	"glovebox/internal/browsertest"
	"glovebox/internal/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m, browsertest.Close) }
