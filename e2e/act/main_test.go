//go:build e2e && linux

// Package act_test runs the real image, the actions and the reusable workflows, under act and under plain Docker.
package act_test

import (
	"testing"

	"github.com/comeback-action/comeback/internal/rig/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }
