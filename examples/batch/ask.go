package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
)

// ask returns the model's reply, from the keep folder if this very question has been paid for.
// So a document is indexed again only when it has changed.
func (b batch) ask(ctx context.Context, system anthropic.TextBlockParam, prompt string) (string, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", b.model, system.Text, prompt))
	file := filepath.Join(b.keep, fmt.Sprintf("%x.txt", key))
	if kept, err := os.ReadFile(file); err == nil {
		return string(kept), nil
	}
	if err := os.MkdirAll(b.keep, 0o750); err != nil {
		return "", err
	}

	message, err := b.client.Messages.New(ctx, anthropic.MessageNewParams{
		Model:     b.model,
		MaxTokens: 2048,
		System:    []anthropic.TextBlockParam{system},
		Messages:  []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock(prompt))},
	})
	if err != nil {
		return "", err
	}
	var reply strings.Builder
	for _, block := range message.Content {
		reply.WriteString(block.Text)
	}
	return reply.String(), save(file, reply.String())
}

// save writes the whole file or none of it, since the job can be stopped at any moment.
func save(file, text string) error {
	draft := file + "." + rand.Text()
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, file)
}
