package baseconfig

import (
	"context"
	"strings"

	"github.com/comeback-action/comeback/internal/checkpoint/repo"
	"github.com/comeback-action/comeback/internal/checkpoint/tree"
)

const excludeFile tree.Path = "info/exclude"

// hide keeps the swap out of the job's commits: git is told not to look at the tracked paths, and to ignore the rest.
func (s *swap) hide(ctx context.Context) error {
	quote := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	var rules strings.Builder
	for _, p := range tree.Sorted(s.placed) {
		switch {
		case s.repo.Indexed(p) == "" && s.placed[p].HasContent():
			rules.WriteString("/" + quote.Replace(string(p)) + "\n")
		case s.repo.Indexed(p) != "" && !s.repo.Omits(p):
			s.hidden = append(s.hidden, p)
		}
	}
	// A sparse checkout forgets the first flag for a file that is there.
	if err := s.flag(ctx, s.hidden, "--skip-worktree", "--assume-unchanged"); err != nil || rules.Len() == 0 {
		return err
	}
	s.excluded = "\n# comeback: the base branch's settings, for as long as the job runs\n" + rules.String()
	return s.editExclude(func(text string) string { return text + s.excluded })
}

// reveal undoes hide.
func (s *swap) reveal(ctx context.Context, now *repo.State) error {
	var tracked []tree.Path
	for _, p := range s.hidden {
		if strings.HasSuffix(now.Indexed(p), " 0") { // not in conflict
			tracked = append(tracked, p)
		}
	}
	if err := s.flag(ctx, tracked, "--no-skip-worktree", "--no-assume-unchanged"); err != nil || s.excluded == "" {
		return err
	}
	return s.editExclude(func(text string) string { return strings.Replace(text, s.excluded, "", 1) })
}

func (s *swap) flag(ctx context.Context, paths []tree.Path, flags ...string) error {
	if len(paths) == 0 {
		return nil
	}
	var names strings.Builder
	for _, p := range paths {
		names.WriteString(string(p) + "\x00")
	}
	// One command sets only one flag.
	for _, flag := range flags {
		if _, err := s.repo.Git().Feed(ctx, strings.NewReader(names.String()), "update-index", flag, "-z", "--stdin"); err != nil {
			return err
		}
	}
	return nil
}

func (s *swap) editExclude(edit func(string) string) error {
	control, err := s.repo.Control()
	if err != nil {
		return err
	}
	defer control.Close()
	file, err := control.Read(excludeFile)
	if err != nil {
		return err
	}
	var text []byte
	if file.Kind == tree.File {
		if text, err = s.site.Store.Bytes(file.Blob); err != nil {
			return err
		}
	}
	edited, err := s.site.Store.PutBytes([]byte(edit(string(text))))
	if err != nil {
		return err
	}
	return control.Write(tree.Files{excludeFile: {Kind: tree.File, Perm: 0o644, Blob: edited}})
}
