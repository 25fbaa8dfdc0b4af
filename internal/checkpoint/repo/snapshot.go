package repo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/comeback-action/comeback/internal/checkpoint/tree"
)

// Enough for the packs of any clone, and for the loose objects of a fetch too small to be packed.
const maxHeldObjectFiles = 256

// Snapshot is a repository as the step found it.
type Snapshot struct {
	*State
	pointer   tree.Entry // .git in the work tree
	files     tree.Files // the control folder, without objects
	indexTime time.Time
	shallow   set
	lfs       map[tree.Path]bool
	// An open file outlives its name, so these keep the start's objects from git gc at no cost in copying.
	held map[tree.Path]*os.File
	// Commits that the next runner will have, or can fetch.
	known set
	// Commits whose ids a restore kept, and so must the next.
	fixed set
}

// Snapshot records what Rollback and Capture need.
func (s *State) Snapshot() (*Snapshot, error) {
	control, err := s.Control()
	if err != nil {
		return nil, err
	}
	defer control.Close()
	snap := &Snapshot{State: s, known: s.tips(), fixed: set{}, lfs: map[tree.Path]bool{}, held: map[tree.Path]*os.File{}}
	if snap.pointer, err = s.site.Folder.Read(s.Dir.Join(".git")); err != nil {
		return nil, err
	}
	if snap.files, err = readControl(control); err != nil {
		return nil, err
	}
	if snap.shallow, err = readShallow(control, s.site.Store); err != nil {
		return nil, err
	}
	if info, err := os.Lstat(s.gitDir + "/index"); err == nil {
		snap.indexTime = info.ModTime()
	}
	objects, err := control.Walk(lfsObjects, tree.Everything)
	if err != nil {
		return nil, err
	}
	for _, item := range objects {
		snap.lfs[item.Path] = true
	}
	return snap, snap.hold(control)
}

func readControl(control *tree.Folder) (tree.Files, error) {
	items, err := control.Walk(".", func(item tree.Item) bool {
		return !slices.Contains([]tree.Path{"objects", "lfs", "modules", "annex"}, item.Path)
	})
	if err != nil {
		return nil, err
	}
	return control.ReadItems(items)
}

func (s *Snapshot) hold(control *tree.Folder) error {
	dirs, err := control.List("objects")
	if err != nil {
		return err
	}
	// Backwards, "pack" comes before the folders of loose objects.
	slices.SortFunc(dirs, func(a, b tree.Item) int { return strings.Compare(string(b.Path), string(a.Path)) })
	for _, dir := range dirs {
		if dir.Path == "objects/info" || len(s.held) >= maxHeldObjectFiles {
			continue
		}
		items, err := control.List(dir.Path)
		if err != nil {
			return err
		}
		for _, item := range items {
			if item.Kind != tree.File || strings.HasPrefix(item.Path.Base(), "multi-pack-index") {
				continue
			}
			if s.held[item.Path], err = control.OpenFile(item.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close releases the files that the snapshot holds.
func (s *Snapshot) Close() error {
	var errs []error
	for _, file := range s.held {
		errs = append(errs, file.Close())
	}
	return errors.Join(errs...)
}

// revive puts the start's objects back if the job has pruned any of the given ones.
func (s *Snapshot) revive(ctx context.Context, needed set) error {
	if s.has(ctx, needed) {
		return nil
	}
	control, err := s.Control()
	if err != nil {
		return err
	}
	defer control.Close()
	for p, file := range s.held {
		if err := control.Create(p, 0o444, io.NewSectionReader(file, 0, math.MaxInt64)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func (s *Snapshot) has(ctx context.Context, objects set) bool {
	found, err := existing(ctx, s.git, objects.list())
	return err == nil && len(found) == len(objects)
}

// Rollback puts back the refs, index, stashes, settings and hooks, even if the job deleted the repository.
func (s *Snapshot) Rollback(ctx context.Context) error {
	if err := s.rebuild(); err != nil {
		return err
	}
	control, err := s.Control()
	if err != nil {
		return err
	}
	defer control.Close()
	now, err := readControl(control)
	if err != nil {
		return err
	}
	changes := maps.Clone(s.files)
	for p, entry := range now {
		if changes[p] = s.files[p]; changes[p] == entry {
			delete(changes, p)
		}
	}
	if err := control.Write(changes); err != nil {
		return err
	}
	// Git judges by the index's age whether it can trust the file times in it.
	if index := s.own().Join("index"); changes[index].Kind == tree.File {
		if err := control.Backdate(index, s.indexTime); err != nil {
			return err
		}
	}
	needed := s.tips()
	for p, staged := range s.staged {
		if staged {
			needed.add(stageIDs(s.index[p])...)
		}
	}
	if err := s.revive(ctx, needed); err != nil || s.has(ctx, needed) {
		return err
	}
	return errors.Join(fmt.Errorf("the job deleted objects that the repository in %q started with", s.Dir), ctx.Err())
}

// rebuild makes sure of the folders and the .git without which git sees no repository.
func (s *Snapshot) rebuild() error {
	folder := s.site.Folder
	required := tree.Files{s.Dir.Join(".git"): s.pointer}
	if dir, inside := s.site.relative(s.commonDir); inside {
		required[dir.Join("objects")] = tree.Entry{Kind: tree.Dir, Perm: 0o755}
	}
	missing := tree.Files{}
	for p, want := range required {
		have, err := folder.Read(p)
		if err != nil {
			return err
		}
		if have.Kind == want.Kind && have.Blob == want.Blob || have.Kind == tree.Link && p.Base() == "objects" {
			continue
		}
		missing[p] = want
		for parent := range p.Parents() {
			if stat, _ := folder.Stat(parent); stat.Kind != tree.Dir {
				missing[parent] = tree.Entry{Kind: tree.Dir, Perm: 0o755}
			}
		}
	}
	return folder.Write(missing)
}
