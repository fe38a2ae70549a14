package box

import "io"

// PutStdin makes content the file at jail.StdinPath, until remove is called.
func (b *Box) PutStdin(content *io.SectionReader) (remove func(), err error) {
	remove, err = b.jail().Disk.PutStdin(content)
	return remove, explainFile("stdin", err)
}
