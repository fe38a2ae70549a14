version: "2"

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - funlen
    - gocognit
    - godox
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign
  settings:
    funlen: { lines: 90, statements: 60 }
    gocognit: { min-complexity: 35 }
    nolintlint: { require-explanation: true, require-specific: true }
    staticcheck:
      # ST1005: errors here are sentences for people and models, and may begin with a name.
      checks: [all, -ST1005, -QF1008]
  exclusions:
    presets: [std-error-handling] # Close, Flush, Remove and Print
    rules:
      - path: _test\.go
        linters: [bodyclose, funlen, gocognit]
      - linters: [revive]
        text: "error-strings"

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [glovebox]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-parallel-runners: true
  build-tags: [deploy, firefox, interpreter, layers, memory, soak, suites]
