// Package node tests the guests that run in Node, in real sandboxes:
// JavaScript, TypeScript and Pyodide.
package node
