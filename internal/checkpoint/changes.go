package checkpoint

import (
	"context"
	"time"

	"github.com/comeback-action/comeback/internal/checkpoint/tree"
)

// suspects returns the paths that may differ from the start.
func (b *Baseline) suspects(now *listing) []tree.Path {
	var paths []tree.Path
	for p, is := range now.nodes {
		if was := b.start.nodes[p]; was.Stat != is.Stat || b.tooFresh(was.Stat) {
			paths = append(paths, p)
		}
	}
	for p := range b.start.nodes {
		if _, there := now.nodes[p]; !there {
			paths = append(paths, p)
		}
	}
	return paths
}

// tooFresh reports whether a file was written so shortly before the start that a second write could have the same time.
func (b *Baseline) tooFresh(s tree.Stat) bool {
	tick := 20 * time.Millisecond
	if s.Changed%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	return s.Changed > b.began.Add(-tick).UnixNano()
}

// originals returns what the paths were at the start. One whose content is not known is left out.
// Repositories that are not in alive are not asked.
func (b *Baseline) originals(ctx context.Context, paths []tree.Path, alive *listing) (tree.Files, error) {
	files, inGit := tree.Files{}, map[tree.Path]map[tree.Path]int64{}
	for _, p := range paths {
		was := b.start.nodes[p]
		switch entry, copied := b.copies[p]; {
		case copied:
			files[p] = entry
		case was.Kind == tree.Absent || was.Kind == tree.Dir:
			files[p] = tree.Entry{Kind: was.Kind, Perm: was.Perm}
		case was.inGit(p) && was.repo.Is(alive.repos[was.repo.Dir]):
			if inGit[was.repo.Dir] == nil {
				inGit[was.repo.Dir] = map[tree.Path]int64{}
			}
			inGit[was.repo.Dir][p] = was.Size
		}
	}
	for dir, sizes := range inGit {
		contents, err := b.repos[dir].Originals(ctx, sizes)
		if err != nil {
			return nil, err
		}
		for p, content := range contents {
			was := b.start.nodes[p]
			files[p] = tree.Entry{Kind: was.Kind, Perm: was.Perm, Blob: content}
		}
	}
	return files, nil
}
