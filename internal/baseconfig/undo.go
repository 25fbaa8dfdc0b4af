package baseconfig

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/comeback-action/comeback/internal/checkpoint/merge"
	"github.com/comeback-action/comeback/internal/checkpoint/repo"
	"github.com/comeback-action/comeback/internal/checkpoint/tree"
)

// undo brings the pull request's files back, and returns a warning for each edit of the job that does not fit them.
func (s *swap) undo(ctx context.Context) (warnings []string, err error) {
	if len(s.placed) == 0 {
		return nil, nil
	}
	now, err := open(ctx, s.site)
	if err != nil {
		return nil, err
	}
	files := tree.Files{}
	setAside := func(p, as tree.Path, entry tree.Entry) {
		as = s.freeName(as)
		files[as] = entry
		warnings = append(warnings, fmt.Sprintf("the job's version of %q does not fit the pull request's, and is now in %q", p, as))
	}
	for _, p := range tree.Sorted(s.placed) {
		current, err := s.site.Folder.Read(p)
		if err != nil {
			return nil, err
		}
		var fits bool
		switch files[p], fits, err = s.settle(ctx, now, p, current); {
		case err != nil:
			return nil, err
		case fits:
		case current.HasContent():
			setAside(p, p, current)
		default:
			warnings = append(warnings, fmt.Sprintf("the job deleted the base's %q; the pull request's is back", p))
		}
	}
	// The job may have written in a folder that is a file in the pull request, or the reverse.
	for {
		obstacle, err := s.site.Folder.Obstacle(files)
		if err != nil {
			return nil, err
		}
		if obstacle == "" {
			return warnings, errors.Join(s.putBack(files), s.reveal(ctx, now))
		}
		entry := files[obstacle]
		if !entry.HasContent() {
			if entry, err = s.site.Folder.Read(obstacle); err != nil {
				return nil, err
			}
		}
		files[obstacle] = tree.Entry{}
		setAside(obstacle, tree.Path(strings.ReplaceAll(string(obstacle), "/", "_")), entry)
	}
}

// settle returns what p should hold from now on, and whether that includes all that the job did to it.
func (s *swap) settle(ctx context.Context, now *repo.State, p tree.Path, current tree.Entry) (tree.Entry, bool, error) {
	placed, replaced := s.placed[p], s.replaced[p]
	edited := current.Blob != placed.Blob || current.HasContent() && current.GitMode() != placed.GitMode()
	switch staged := now.Indexed(p); {
	case staged != s.repo.Indexed(p) && edited:
		return current, true, nil // the job has staged it, or checked out another commit
	case staged != s.repo.Indexed(p):
		var version merge.Version
		_, _ = fmt.Sscan(staged, &version.Mode, &version.ID) // stays empty for a path that has left the index
		files, err := now.Render(ctx, map[tree.Path]merge.Version{p: version})
		return files[p], true, err
	case !edited:
		return replaced, true, nil
	}
	merged, clean, err := s.merge(ctx, placed, replaced, current)
	if clean && merged != replaced {
		// The next Apply must be able to take the pull request's changes out again.
		_, clean, err = s.merge(ctx, replaced, merged, placed)
	}
	if !clean {
		return replaced, false, err
	}
	return merged, true, nil
}

// freeName returns an unused name beside p that the CLI does not read.
func (s *swap) freeName(p tree.Path) tree.Path {
	name := p + ".from-job"
	for n := 2; ; n++ {
		if stat, _ := s.site.Folder.Stat(name); stat.Kind == tree.Absent {
			return name
		}
		name = tree.Path(fmt.Sprintf("%s.from-job-%d", p, n))
	}
}

// putBack writes files, and removes the folders that the swap made and that are empty again.
func (s *swap) putBack(files tree.Files) error {
	all := maps.Clone(files)
	for dir := range s.folders {
		if stat, _ := s.site.Folder.Stat(dir); stat.Kind == tree.Dir {
			all[dir] = tree.Entry{}
		}
	}
	return s.site.Folder.Write(all)
}
