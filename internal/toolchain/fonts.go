package toolchain

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// installFonts puts the CJK font and its licence among matplotlib's own fonts.
func installFonts(ctx context.Context, uv *uv, site string) error {
	carrier := filepath.Join(uv.scratch, "fonts")
	if err := uv.install(ctx, fontsLock, "--target", carrier); err != nil {
		return err
	}
	font, err := readMatch(carrier, "*/"+fontFile.name)
	if err != nil {
		return err
	}
	if err := fontFile.check(font); err != nil {
		return err
	}
	licence, err := readMatch(carrier, "*.dist-info/licenses/LICENSE")
	if err != nil {
		return err
	}
	fonts := filepath.Join(site, "matplotlib", "mpl-data", "fonts", "ttf")
	return errors.Join(
		os.WriteFile(filepath.Join(fonts, fontFile.name), font, 0o644),
		os.WriteFile(filepath.Join(fonts, "LICENSE_NOTO"), licence, 0o644),
	)
}

// FontsDir is where a jail finds fonts, laid out as Debian has them, since code looks there.
const FontsDir = "/usr/share/fonts"

// fontsName is that of the cache's directory for FontsDir.
func fontsName(venv string) string { return "fonts-" + digest(filepath.Base(venv), scriptsLock) }

// linkFonts returns the directory for FontsDir. It starts with links to matplotlib's fonts, by their paths in a jail.
func (t *Toolchain) linkFonts(ctx context.Context, venv string, host interpreter) (string, error) {
	const own = "matplotlib/mpl-data/fonts/ttf"
	return t.build(ctx, fontsName(venv), func(dir string) (failures error) {
		for _, font := range children(filepath.Join(sitePackages(venv, host), own)) {
			name, folder := filepath.Base(font), "truetype/dejavu"
			if name == fontFile.name {
				folder = "opentype/noto"
			} else if !strings.HasPrefix(name, "DejaVu") || strings.Contains(name, "Display") {
				continue // the rest are for formulas
			}
			target := filepath.Join(sitePackages(PythonDir, host), own, name)
			failures = errors.Join(failures, makeDirs(filepath.Join(dir, folder)), os.Symlink(target, filepath.Join(dir, folder, name)))
		}
		return failures
	})
}

// installScriptFonts adds Noto's fonts for other scripts and for emoji, which jails then see at once.
// The wheel in scripts.lock only carries them: no code from it is kept or run.
func (t *Toolchain) installScriptFonts(ctx context.Context) (string, error) {
	const folder = "truetype/noto"
	base, err := t.Python(ctx)
	if err != nil {
		return "", err
	}
	_, err = t.build(ctx, filepath.Join(fontsName(base.dir), folder), func(dir string) error {
		uv, err := t.uv(ctx, base.HostPath, dir)
		if err != nil {
			return err
		}
		carrier := filepath.Join(uv.scratch, "fonts")
		err = t.step("downloading the fonts for other scripts", func() error { return uv.install(ctx, scriptsLock, "--target", carrier) })
		if err != nil {
			return err
		}
		licence, err := readMatch(carrier, "*.dist-info/licenses/LICENSE")
		fonts, _ := fs.Glob(os.DirFS(carrier), "*/Noto*.ttf")
		for _, font := range fonts {
			name, _, _ := strings.Cut(filepath.Base(font), "[") // NotoSansThai[wght].ttf
			if !strings.Contains(name, "-") {
				name += "-Regular"
			}
			err = errors.Join(err, os.Rename(filepath.Join(carrier, font), filepath.Join(dir, name+".ttf")))
		}
		return errors.Join(err, os.WriteFile(filepath.Join(dir, "LICENSE"), licence, 0o644))
	})
	return filepath.Join(FontsDir, folder), err
}

// readMatch reads the first file under dir that matches pattern.
func readMatch(dir, pattern string) ([]byte, error) {
	found, _ := fs.Glob(os.DirFS(dir), pattern)
	if len(found) == 0 {
		return nil, fmt.Errorf("the package holds no %s", pattern)
	}
	return os.ReadFile(filepath.Join(dir, found[0]))
}

// listFonts builds matplotlib's font cache, which would cost each sandbox a scan.
func listFonts(ctx context.Context, venv string) error {
	_, err := command{
		argv: []string{filepath.Join(venv, "bin", "python"), "-I", "-c", listFontsScript, FontFamily},
		dir:  venv,
		env: []string{
			"MPLCONFIGDIR=" + filepath.Join(venv, "share", "matplotlib"),
			"MPLBACKEND=agg", "MATPLOTLIBRC=", "MPL_IGNORE_SYSTEM_FONTS=1",
		},
	}.run(ctx)
	return err
}

func (p pinnedFile) check(data []byte) error {
	sum := sha256.Sum256(data)
	if got := hex.EncodeToString(sum[:]); got != p.sha256 {
		return fmt.Errorf("%s has the SHA-256 hash %s, not the pinned %s", p.name, got, p.sha256)
	}
	return nil
}
