// Package testkit and the packages beneath it hold what tests share.
package testkit

// Must returns value, and panics if err is not nil. It is for the steps that set a test up.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
