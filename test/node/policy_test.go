package node

import (
	"testing"

	"glovebox/internal/engine"
)

func TestStrictRefusalsExplainThemselves(t *testing.T) {
	refused := func(code, denied string) step {
		return cell(code, want{error: "strict policy does not allow", denied: denied})
	}
	openShared(t, engine.Sandbox{Policy: engine.Strict}).do(
		cell("\nrequire('fs').writeFileSync('a.txt', '1')", want{error: "Keep the data in memory", denied: "file", line: 2}),
		refused("import { mkdir } from 'fs/promises'; await mkdir('/tmp/a')", "file"),
		refused("require('fs').createWriteStream('a.txt').end('1')", "file"),
		refused("require('child_process').spawnSync('true')", "process"),
		refused("new (require('child_process').ChildProcess)().spawn({ file: 'true', args: [] })", "process"),
		refused("require('http').createServer().listen(0)", "network"),
		refused("require('dgram').createSocket('udp4').bind(0)", "network"),
		refused("await fetch('http://127.0.0.1:8000')", "network"),
		refused("await require('axios').get('https://127.0.0.1:8000')", "network"),
		refused("process.env.A = '1'", "environment"),
		refused("delete process.env.HOME", "environment"),
		refused("Object.assign(process.env, { A: '1' })", "environment"),
		refused("process.env = {}", "environment"),
		step{engine.Request{Code: "[process.env.A, process.env.B, { ...process.env }.HOME]", Env: map[string]string{"B": "2"}}, want{result: `[null,"2","/tmp"]`}},
	)
}

func TestAllowedImports(t *testing.T) {
	refused := want{error: "may import only axios, fs, and", denied: "import", line: 2}
	openShared(t, engine.Sandbox{AllowedImports: []string{"axios", "fs"}}).do(
		cell("import 'node:fs/promises'; require('path'); typeof require('axios').get", want{result: `"function"`}),
		cell("\nrequire('node:child_process')", refused),
		cell("\nimport _ from 'lodash/fp'", refused),
		cell("\nawait import('os')", refused),
	)
}
