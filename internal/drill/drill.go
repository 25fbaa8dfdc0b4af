// Package drill rehearses a limit with a harmless job, and says what that proved about the repository's wiring.
package drill

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/comeback-action/comeback/internal/clock"
	"github.com/comeback-action/comeback/internal/job"
	"github.com/comeback-action/comeback/internal/outcome"
)

const (
	// File is the drill's whole work.
	File = "comeback-drill.txt"
	// Key seals the drill's checkpoint where there is no secret. It holds only File.
	Key = "comeback drill"

	wait = 2 * time.Minute
)

// Work writes a file and meets a limit. When it comes back, the file must be there.
type Work struct {
	Kind  outcome.LimitKind
	Dir   string
	User  *syscall.Credential
	Clock clock.Clock
}

// Try is the first half of the drill on a job's first attempt, and the second half after that.
func (w Work) Try(_ context.Context, progress *job.Progress) (job.Try, error) {
	root, err := os.OpenRoot(w.Dir)
	if err != nil {
		return job.Try{}, err
	}
	defer root.Close()
	if progress.Attempt > 1 {
		return check(root, progress)
	}
	progress.SessionID = rand.Text()
	err = root.WriteFile(File, []byte(progress.SessionID), 0o644)
	if err == nil && w.User != nil {
		err = root.Lchown(File, int(w.User.Uid), int(w.User.Gid))
	}
	limit := outcome.Outcome{Limit: w.Kind, Source: outcome.SourceUnknown, ResetAt: w.Clock.Now().Add(wait), Evidence: "This is a drill: no limit was met."}
	return job.Try{Outcome: limit, Progressed: true, Changed: true}, err
}

func check(root *os.Root, progress *job.Progress) (job.Try, error) {
	try := job.Try{Outcome: outcome.Outcome{Limit: outcome.LimitNone}, Progressed: true}
	content, err := root.ReadFile(File)
	if err == nil && string(content) != progress.SessionID {
		err = errors.New("its content differs")
	}
	if err != nil {
		try.Outcome.Failure, try.Outcome.Evidence = outcome.FailureOther, fmt.Sprintf("The drill came back without its work: %v", err)
		return try, nil
	}
	progress.Answer = "The drill came back, with its work."
	return try, root.Remove(File)
}
