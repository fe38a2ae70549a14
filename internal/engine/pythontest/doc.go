// Package pythontest tests what Python code can count on, in real sandboxes.
package pythontest
