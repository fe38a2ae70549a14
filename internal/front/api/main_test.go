package api_test

import (
	"testing"

	"glovebox/internal/testkit/browsertest"
	"glovebox/internal/testkit/servertest"
)

func TestMain(m *testing.M) { servertest.Main(m, browsertest.Close) }
