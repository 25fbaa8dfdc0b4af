package setup

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
)

// Result is what was done with a file or a timer.
type Result string

// What can become of one.
const (
	Created   Result = "created"
	Unchanged Result = "unchanged"
	Kept      Result = "kept" // it differs, and was left as it is
	Replaced  Result = "replaced"
)

func decide(exists, same, replace bool) Result {
	switch {
	case !exists:
		return Created
	case same:
		return Unchanged
	case replace:
		return Replaced
	default:
		return Kept
	}
}

func (r Result) writes() bool { return r == Created || r == Replaced }

// Write puts the file in a repository. One that is there and differs is replaced only if asked.
// No link leads it outside the repository.
func (f File) Write(repository *os.Root, replace bool) (Result, error) {
	old, err := repository.ReadFile(f.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	result := decide(err == nil, plain(string(old)) == string(f.Content), replace)
	if !result.writes() {
		return result, nil
	}
	if err := repository.MkdirAll(path.Dir(f.Path), 0o755); err != nil {
		return "", err
	}
	return result, repository.WriteFile(f.Path, f.Content, 0o644)
}

// plain undoes what saving on Windows does to text.
func plain(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}
