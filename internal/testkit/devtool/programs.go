package devtool

// program says where one program that tests or linters need can be had. Each
// source that applies is tried, in the order of these fields.
type program struct {
	// Pinned sources, for programs whose version decides the outcome.
	python bool // pins/python.lock has it
	npm    bool // pins/package-lock.json has it
	pinned bool // the host's own copy will not do

	aliases []string // other names on PATH
	dirs    string   // a pattern for where packages put it, off PATH
	debian  []string // packages for apt, which takes root
	conda   string   // a package of conda-forge, which takes micromamba
	module  string   // a package for go install
}

var (
	postgres = program{dirs: "/usr/lib/postgresql/*/bin", debian: []string{"postgresql"}, conda: "postgresql=18.6"}
	mariadb  = program{debian: []string{"mariadb-server-core", "mariadb-client-core"}}
)

var programs = map[string]program{
	"python": {python: true}, // has pytest and mypy, and the runtime's packages behind them
	"ruff":   {python: true},
	"biome":  {npm: true},
	"tsc":    {npm: true},
	"golangci-lint": {
		pinned: true,
		conda:  "golangci-lint=2.12.2",
		module: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2",
	},

	"bwrap":              {debian: []string{"bubblewrap"}, conda: "bubblewrap"},
	"chromium":           {aliases: []string{"chromium-browser", "google-chrome", "google-chrome-stable"}, debian: []string{"chromium"}},
	"pdftotext":          {debian: []string{"poppler-utils"}, conda: "poppler"},
	"firefox":            {aliases: []string{"firefox-esr"}, debian: []string{"firefox-esr"}},
	"initdb":             postgres,
	"postgres":           postgres,
	"mariadb-install-db": mariadb,
	"mariadbd":           mariadb,
	"nginx":              {debian: []string{"nginx-light"}, conda: "nginx=1.30.0"},
	"weed":               {conda: "seaweedfs=4.18"},

	// For releases, and the tests in deploy/.
	"buildah":            {debian: []string{"buildah"}},
	"debootstrap":        {debian: []string{"debootstrap"}},
	"docker-compose":     {pinned: true, conda: "docker-compose=2.40.1"},
	"dpkg-deb":           {debian: []string{"dpkg"}},
	"etcd":               {pinned: true, conda: "etcd=3.4.16"},
	"helm":               {conda: "kubernetes-helm=4.2.0"},
	"kube-apiserver":     {conda: "kubernetes-server=1.34.3"},
	"kubectl":            {pinned: true, conda: "kubernetes-client=1.34.3"},
	"mke2fs":             {debian: []string{"e2fsprogs"}},
	"qemu-system-x86_64": {debian: []string{"qemu-system-x86"}},
	"runc":               {debian: []string{"runc"}},
}
