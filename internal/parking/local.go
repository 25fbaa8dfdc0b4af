package parking

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/comeback-action/comeback/internal/clock"
	"github.com/comeback-action/comeback/internal/job"
	"github.com/comeback-action/comeback/internal/policy"
)

const localFormat = 1

// Local keeps a job on this machine, where the workspace and the conversation simply stay as they are.
// Only a few counters need a file.
type Local struct {
	// Path is the job's file. The same command in the same folder must give the same path.
	Path  string
	Clock clock.Clock
	// NewSession, if set, names a new job's conversation before it begins, so that even a power cut does not lose it.
	NewSession func() string

	lock *os.File
}

// localRecord holds no prompt and no output.
type localRecord struct {
	Format   int            `json:"format"`
	Attempt  int            `json:"attempt"`
	Progress job.Progress   `json:"progress"`
	History  policy.History `json:"history"`
}

// Claim carries on the job that the same command left, unless another process has it.
func (k *Local) Claim(context.Context) (job.Claim, error) {
	if err := k.acquire(); errors.Is(err, syscall.EWOULDBLOCK) {
		return job.Claim{Done: job.Skipped, Why: "another process is running the same job in this folder", Attempt: 1}, nil
	} else if err != nil {
		return job.Claim{}, fmt.Errorf("%w; set XDG_STATE_HOME to a folder that can be written", err)
	}
	data, err := os.ReadFile(k.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return k.begin()
	}
	var record localRecord
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err == nil && record.Format != localFormat {
		err = fmt.Errorf("it has format %d, and this release reads %d", record.Format, localFormat)
	}
	if err != nil {
		return job.Claim{}, fmt.Errorf("read the parked job in %s: %w; delete that file to start afresh", k.Path, err)
	}
	record.Progress.Restored = true
	return job.Claim{Attempt: record.Attempt + 1, Progress: record.Progress, History: record.History}, nil
}

func (k *Local) begin() (job.Claim, error) {
	claim := job.Claim{Attempt: 1, History: policy.Begin(k.Clock.Now())}
	if k.NewSession == nil {
		return claim, nil
	}
	claim.Progress.SessionID = k.NewSession()
	return claim, k.write(claim.Attempt, claim.Progress, claim.History)
}

// acquire locks the job until Close, so that a cron cannot start it beside a process that is waiting.
func (k *Local) acquire() error {
	if k.lock != nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(k.Path), 0o700); err != nil {
		return err
	}
	lock, err := os.OpenFile(k.Path+".lock", os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return errors.Join(err, lock.Close())
	}
	k.lock = lock
	return nil
}

// Park writes the job's file. It never rolls the tree back.
func (k *Local) Park(_ context.Context, r job.Result) (job.Parking, error) {
	if err := k.write(r.Attempt, r.Progress, r.History); err != nil {
		return job.Parking{}, err
	}
	return job.Parking{WakeAt: r.Decision.Until, How: "when the same command runs in this folder", Green: r.Decision.Alarm == ""}, nil
}

func (k *Local) write(attempt int, progress job.Progress, history policy.History) error {
	progress.Answer, progress.StructuredOutput = "", nil
	data, err := json.Marshal(localRecord{Format: localFormat, Attempt: attempt, Progress: progress, History: history})
	if err == nil {
		err = os.WriteFile(k.Path+".new", data, 0o600)
	}
	if err == nil {
		err = os.Rename(k.Path+".new", k.Path)
	}
	if err != nil {
		return fmt.Errorf("save the job: %w", err)
	}
	return nil
}

// End forgets the job, so that the same command starts a new one.
func (k *Local) End(context.Context, job.Result) error {
	if err := os.Remove(k.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Close lets another process have the job.
func (k *Local) Close() error {
	if k.lock == nil {
		return nil
	}
	return k.lock.Close()
}
