package guest

import (
	"context"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	esbuild "github.com/evanw/esbuild/pkg/api"

	"glovebox/internal/jail"
	"glovebox/internal/toolchain"
)

// Where a jail finds the JavaScript guest, and the packages that it loads late.
const (
	nodeProgramDir = "/opt/glovebox/javascript/programs"
	nodeModulesDir = "/opt/glovebox/javascript/node_modules"
)

var (
	//go:embed node/src
	nodeSources embed.FS
	//go:embed node/package.json
	nodeManifest []byte
	//go:embed node/package-lock.json
	nodeLock []byte
)

// bundleNodeGuest builds the guest's programs, once for each version of their
// source, and returns the binds that show them to a jail.
func bundleNodeGuest(ctx context.Context, tools *toolchain.Toolchain, node toolchain.Runtime) ([]jail.Bind, error) {
	packages, err := tools.NPM(ctx, "nodejs-compilers", nodeManifest, nodeLock)
	if err != nil {
		return nil, err
	}
	modules := filepath.Join(packages, "node_modules")
	key, err := fingerprint(nodeSources)
	if err != nil {
		return nil, err
	}
	programs, err := tools.Build(ctx, "nodejs-guest", fmt.Sprint(key, string(nodeLock), node.Version, v8Flags), func(dir string) error {
		if err := bundle(dir, modules); err != nil {
			return err
		}
		// V8 takes compiled code only under the flags that it was compiled with.
		args := slices.Concat(v8Flags, []string{filepath.Join(dir, "start.js"), nodeProgramDir})
		compile := exec.CommandContext(ctx, node.HostPath, args...)
		compile.Env = append(os.Environ(), "NODE_OPTIONS=")
		if output, err := compile.CombinedOutput(); err != nil {
			return fmt.Errorf("compiling the JavaScript guest: %w: %s", err, output)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return []jail.Bind{{Host: programs, Guest: nodeProgramDir}, {Host: modules, Guest: nodeModulesDir}}, nil
}

func bundle(dir, modules string) error {
	if err := os.CopyFS(dir, nodeSources); err != nil {
		return err
	}
	result := esbuild.Build(esbuild.BuildOptions{
		AbsWorkingDir: filepath.Join(dir, "node", "src"),
		EntryPoints:   []string{"start.ts", "main.ts", "pyodide.ts", "host/watcher.ts", "compile/sucrase.ts"},
		EntryNames:    "[name]",
		Outdir:        dir,
		NodePaths:     []string{modules},
		TsconfigRaw:   "{}", // not one that lies above the cache
		Platform:      esbuild.PlatformNode,
		Engines:       []esbuild.Engine{{Name: esbuild.EngineNode, Version: "20"}},
		Bundle:        true,
		Write:         true,

		MinifyWhitespace: true,
	})
	if len(result.Errors) > 0 {
		return fmt.Errorf("bundling the JavaScript guest: %s", esbuild.FormatMessages(result.Errors, esbuild.FormatMessagesOptions{}))
	}
	return os.RemoveAll(filepath.Join(dir, "node"))
}
