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
