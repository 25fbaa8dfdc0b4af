// Record runs real releases of the Claude CLI against a scripted API on this machine, and saves
// what they print for the classifier's tests. It needs npm, and no account.
//
//	go run ./cmd/record [VERSION...]
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"

	"github.com/comeback-action/comeback/internal/claude"
)

// oldVersion has the wording and lacks the fields that later releases changed and added.
const oldVersion = "2.1.240"

func main() {
	versions := os.Args[1:]
	if len(versions) == 0 {
		versions = []string{claude.PinnedVersion, oldVersion}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := recordAll(ctx, "internal/outcome/testdata/recordings", versions)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "record:", err)
		os.Exit(1)
	}
}
