// Package deploy holds the tests of what Glovebox is installed with. Those that
// are long, or take root, have the build tag "deploy": `make test-deploy` runs them.
package deploy
