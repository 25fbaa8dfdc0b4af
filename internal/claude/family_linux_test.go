package claude

import (
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// These do not run in parallel: an orphan does not say which job it came from.

const daemon = `(env -i setsid /bin/sh -c 'trap "" TERM; echo $$ >daemon; exec sleep 600' &>/dev/null &)
until [ -s daemon ]; do :; done
`

func TestStopReachesADaemon(t *testing.T) {
	b := newBench(t, daemon+"echo ready; exec sleep 600")
	b.prompt(b.stopAt("ready"), Prompt{})
	b.wantGone("daemon")
}

func TestLimitReachesADaemonAndNoBystander(t *testing.T) {
	b := newBench(t, daemon+"echo '"+limitResult+"'; exit 1")
	bystander := exec.Command("sleep", "600")
	bystander.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := bystander.Start(); err != nil {
		t.Fatal(err)
	}
	b.prompt(t.Context(), Prompt{})
	b.wantGone("daemon")

	_ = bystander.Process.Signal(syscall.SIGUSR1)
	_ = bystander.Wait()
	if got := exitCode(bystander.ProcessState); got != 128+int(syscall.SIGUSR1) {
		t.Errorf("another child of ours ended with %d", got)
	}
}

func TestDeadOrphansAreReaped(t *testing.T) {
	run := newBench(t, "").script(t.Context(), `(setsid sleep 600 & echo $! >pid)
kill "$(<pid)"
timeout 20 tail --sleep-interval=0.02 --pid="$(<pid)" -f /dev/null`)
	if run.ExitCode != 0 {
		t.Errorf("the script never saw its daemon go: %+v", run)
	}
}

func TestOurEnvironmentIsClosedToTheJob(t *testing.T) {
	newBench(t, "").prompt(t.Context(), Prompt{})
	if dumpable, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0); dumpable != 0 || err != nil {
		t.Errorf("dumpable is %d, %v", dumpable, err)
	}
}
