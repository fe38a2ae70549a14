// Package nodetest tests the guests that run in Node, in real sandboxes:
// JavaScript, TypeScript and Pyodide.
package nodetest
