package cli

import (
	"errors"
	"net/url"
	"strings"

	"github.com/comeback-action/comeback/internal/claude"
	"github.com/comeback-action/comeback/internal/governor"
	"github.com/comeback-action/comeback/internal/inputs"
)

// governed reports whether requests go through the governor. On a subscription the CLI hides nothing, and a cloud signs its own requests.
func (s *step) governed() bool {
	c := s.task.credentials
	keyed := c.Cloud == "" && !c.None() && !c.Subscription()
	return s.in.Governor == inputs.GovernorOn || s.in.Governor == inputs.GovernorAuto && keyed
}

func (s *step) startGovernor() error {
	config, err := s.governorConfig(s.task.credentials)
	if err != nil {
		return err
	}
	config.MaxWait, config.Clock = s.in.MaxWait, s.clock
	config.MaxConcurrency, config.RequestsPerMinute, config.TokensPerMinute = s.in.MaxConcurrency, s.in.RequestsPerMinute, s.in.TokensPerMinute
	if s.governor, err = governor.Start(config); err != nil {
		return err
	}
	s.open = append(s.open, s.governor)
	return nil
}

// governorConfig sends requests where the user's own settings would.
func (a *App) governorConfig(c claude.Credentials) (governor.Config, error) {
	config := governor.Config{APIKey: c.APIKey, AuthToken: c.AuthToken, Getenv: a.getenv, Clock: a.Clock}
	if c.Subscription() {
		config.OAuthToken = c.OAuthToken
	}
	base := strings.TrimSpace(a.getenv("ANTHROPIC_BASE_URL"))
	if base == "" {
		return config, nil
	}
	var err error
	if config.Upstream, err = url.Parse(base); err != nil {
		// The error would quote the address, with any password in it.
		return config, usageError{errors.New("ANTHROPIC_BASE_URL is not a URL; want one such as https://relay.example.com/api")}
	}
	return config, nil
}
