// Generate writes the action files, the reusable workflows and the reference page from the one
// definition in internal/inputs. Run it from the repository's root.
package main

import (
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	if err := write("."); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func write(root string) error {
	if _, err := os.Stat(filepath.Join(root, "cmd", "generate")); err != nil {
		return fmt.Errorf("run this from the repository's root: %w", err)
	}
	files, err := render(root)
	if err != nil {
		return err
	}
	for path, content := range files {
		if err := os.WriteFile(filepath.Join(root, path), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
