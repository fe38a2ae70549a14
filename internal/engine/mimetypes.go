package engine

import (
	"mime"
	"path"
	"strings"
)

// mimeTypes covers what analysis code writes, the same on every host.
var mimeTypes = map[string]string{
	".csv": "text/csv", ".tsv": "text/tab-separated-values", ".txt": "text/plain", ".log": "text/plain",
	".md": "text/markdown", ".html": "text/html", ".htm": "text/html", ".json": "application/json",
	".jsonl": "application/jsonl", ".py": "text/x-python", ".zip": "application/zip", ".gz": "application/gzip",
	".parquet": "application/vnd.apache.parquet", ".arrow": "application/vnd.apache.arrow.file",
	".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml", ".pdf": "application/pdf",
	".gif": "image/gif", ".webp": "image/webp", ".mp4": "video/mp4",
	".xls":  "application/vnd.ms-excel",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
	".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
	".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
}

// MimeType goes by the extension of a file's name.
func MimeType(name string) string {
	extension := strings.ToLower(path.Ext(name))
	if known, ok := mimeTypes[extension]; ok {
		return known
	}
	if guess, _, _ := strings.Cut(mime.TypeByExtension(extension), ";"); guess != "" {
		return guess
	}
	return "application/octet-stream"
}
