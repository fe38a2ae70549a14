// Package layout holds the tests that keep the repository in shape.
package layout
