package setup

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path"
)

// Result is what Write did with a file.
type Result string

// What can become of a file.
const (
	Created   Result = "created"
	Unchanged Result = "unchanged"
	Kept      Result = "kept" // it differs, and was left as it is
	Replaced  Result = "replaced"
)

// Write puts the file in a repository. One that is there and differs is replaced only if asked.
// No link leads it outside the repository.
func (f File) Write(repository *os.Root, replace bool) (Result, error) {
	result := Replaced
	switch old, err := repository.ReadFile(f.Path); {
	case errors.Is(err, fs.ErrNotExist):
		result = Created
	case err != nil:
		return "", err
	case bytes.Equal(bytes.ReplaceAll(bytes.TrimPrefix(old, []byte("\ufeff")), []byte("\r\n"), []byte("\n")), f.Content):
		return Unchanged, nil
	case !replace:
		return Kept, nil
	}
	if err := repository.MkdirAll(path.Dir(f.Path), 0o755); err != nil {
		return "", err
	}
	return result, repository.WriteFile(f.Path, f.Content, 0o644)
}
