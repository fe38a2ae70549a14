// Package trust holds a test for each promise of docs/security.md: what a
// guest can't reach, the limits that bind it, and what survives a fault.
//
// Guests here aim only at files, processes and loopback servers that the test
// set up, and every hog has a bound of its own.
package trust
