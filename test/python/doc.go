// Package python tests what Python code can count on, in real sandboxes.
package python
