package mcp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSavedFilesReplaceNothingAndStayInTheirFolder(t *testing.T) {
	s := &Server{options: Options{OutDir: t.TempDir()}}
	for _, c := range [][2]string{
		{"chart.png", "chart-1.png"},
		{"chart.PNG", "chart-2.png"},
		{"../../销售 2024.xlsx", "销售-2024-1.xlsx"},
		{".bashrc", "bashrc-1.bin"},
		{"test_all.py", "test_all-py-1.bin"},
		{"..", "file-1.bin"},
	} {
		path, err := s.save(c[0], strings.NewReader(c[0]))
		content, _ := os.ReadFile(path)
		if err != nil || path != filepath.Join(s.options.OutDir, c[1]) || string(content) != c[0] {
			t.Errorf("%s was saved as %s with %q: %v", c[0], path, content, err)
		}
	}
}
