package toolchain

import _ "embed" // for the pins and scripts

// The versions and hashes of all that is installed. `make pins` renews them.
var (
	//go:embed pins/python.in
	pythonOffered string
	//go:embed pins/python.lock
	pythonLock string
	//go:embed pins/fonts.lock
	fontsLock string
	//go:embed pins/scripts.lock
	scriptsLock string
	//go:embed pins/maps/package.json
	mapsManifest string
	//go:embed pins/maps/package-lock.json
	mapsLock string
	//go:embed pins/nodejs/package.json
	nodeManifest string
	//go:embed pins/nodejs/package-lock.json
	nodeLock string
	//go:embed pins/pyodide/package.json
	pyodideManifest string
	//go:embed pins/pyodide/package-lock.json
	pyodideLock string
)

// Scripts that run on the host, on no input but the toolchain's own.
var (
	//go:embed scripts/describe.py
	describeScript string
	//go:embed scripts/list_fonts.py
	listFontsScript string
	//go:embed scripts/compile_modules.py
	compileScript string
)

// pinnedFile is a file that is trusted for its hash, wherever it came from.
type pinnedFile struct{ name, sha256 string }

// FontFamily covers Simplified and Traditional Chinese, Japanese and Korean.
const FontFamily = "Noto Sans CJK SC"

// fontFile is the Noto project's own, version 2.004, as Debian also ships it. The
// wheel in fonts.lock only carries it: no code from that wheel is kept or run.
var fontFile = pinnedFile{"NotoSansCJK-Regular.ttc", "b76b0433203017ca80401b2ee0dd69350349871c4b19d504c34dbdd80541690a"}

const (
	uvVersion = "0.13.15" // fetched if the host has none
	uvOldest  = "0.9"     // the oldest of the host's own that is used
)

// uvWheels are keyed by GOARCH.
var uvWheels = map[string]pinnedFile{
	"amd64": {
		"uv-" + uvVersion + "-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
		"58264a947daa2a6da71cd7d63542c0cb3369e70aec905fa13d936d7c67c93b28",
	},
	"arm64": {
		"uv-" + uvVersion + "-py3-none-manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64.whl",
		"90cdd39dec3db716a6cfcc3b90747c380c47ec5b5996f3c68df472f58ec34e77",
	},
}
