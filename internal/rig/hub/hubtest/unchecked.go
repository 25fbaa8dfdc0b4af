//go:build !e2e

package hubtest

import (
	"testing"

	"github.com/comeback-action/comeback/internal/rig/hub"
)

// The description comes from npm, which plain tests do without.
func inspector(testing.TB) func(hub.Call) error { return nil }
