package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/comeback-action/comeback/internal/checkpoint/repo"
	"github.com/comeback-action/comeback/internal/checkpoint/tree"
)

// listing is every path of the workspace that a checkpoint concerns, and every repository.
type listing struct {
	nodes   map[tree.Path]node
	repos   map[tree.Path]*repo.State
	closed  []tree.Path        // folders that could not be listed
	dotGits map[tree.Path]bool // folders with a .git, sound or not
	ignored map[tree.Path]bool // paths that a rule names; all below them is ignored too
}

type node struct {
	tree.Stat
	repo    *repo.State // the innermost one, or nil
	ignored bool        // now or at the start: it may be carried, but is never rolled back
}

// inGit reports whether git can give back what the file at p holds.
func (n node) inGit(p tree.Path) bool { return n.repo != nil && n.repo.Holds(p) }

// scope is what a folder passes on to the paths in it.
type scope struct {
	repo                *repo.State
	ignored, wasIgnored bool
}

func (b *Baseline) scan(ctx context.Context) (*listing, error) {
	l := &listing{nodes: map[tree.Path]node{}, repos: map[tree.Path]*repo.State{}, dotGits: map[tree.Path]bool{}, ignored: map[tree.Path]bool{}}
	start := b.start
	if start == nil {
		start = &listing{}
	}
	return l, b.scanFolder(ctx, l, start, ".", scope{})
}

func (b *Baseline) scanFolder(ctx context.Context, l, start *listing, dir tree.Path, outer scope) error {
	if ctx.Err() != nil || filepath.Join(b.site.Folder.Name(), string(dir)) == b.site.Scratch {
		return ctx.Err()
	}
	items, err := b.site.Folder.List(dir)
	if err != nil && (dir == "." || !outOfReach(err)) {
		return err
	}
	if errors.Is(err, fs.ErrPermission) {
		l.closed = append(l.closed, dir)
	}
	_, concerned := l.nodes[dir]
	if (concerned || dir == ".") && slices.ContainsFunc(items, func(item tree.Item) bool { return item.Path.Base() == ".git" }) {
		if outer.repo, err = b.enterRepo(ctx, l, dir, outer.repo); err != nil {
			return err
		}
	}
	for _, item := range items {
		inner, enter := b.note(l, start, item, outer)
		if enter && item.Kind == tree.Dir {
			if err := b.scanFolder(ctx, l, start, item.Path, inner); err != nil {
				return err
			}
		}
	}
	return nil
}

// note lists item if it concerns the checkpoint, and reports whether something below it may.
func (b *Baseline) note(l, start *listing, item tree.Item, outer scope) (in scope, enter bool) {
	p, in := item.Path, outer
	if !tree.Path(p.Base()).Safe() {
		return in, false
	}
	if in.repo != nil && in.repo.Ignores(p) {
		in.ignored, l.ignored[p] = true, true
	}
	in.wasIgnored = in.wasIgnored || start.ignored[p]
	switch was, existed := start.nodes[p]; {
	case existed && !was.ignored || !in.ignored && !in.wasIgnored:
		l.nodes[p] = node{item.Stat, in.repo, false}
	// What the job wrote in a folder that it took out of .gitignore is its work, unlike what was there.
	case b.keep.covers(p) || outer.wasIgnored && !in.ignored && item.Changed > b.began.UnixNano():
		l.nodes[p] = node{item.Stat, in.repo, true}
	default:
		return in, !in.ignored || b.keep.reaches(p)
	}
	return in, true
}

// enterRepo returns the repository that rules in dir, which has a .git.
func (b *Baseline) enterRepo(ctx context.Context, l *listing, dir tree.Path, outer *repo.State) (*repo.State, error) {
	l.dotGits[dir] = true
	r, err := b.site.Open(ctx, dir)
	if err != nil || r == nil {
		return outer, err
	}
	l.repos[dir], err = r.State(ctx)
	return l.repos[dir], err
}

func sortBySize(items []tree.Item) {
	slices.SortFunc(items, func(a, b tree.Item) int { return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Path, b.Path)) })
}
