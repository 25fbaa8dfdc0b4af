// Batch indexes the documents in a folder and answers questions over them, on the official
// Anthropic SDK.
//
// It has no rate-limit code. Under comeback the governor paces it, and when a longer limit stops it,
// it is started again at the reset. All that it does for that is to save each reply as it comes.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"github.com/anthropics/anthropic-sdk-go/v2"
)

func main() {
	client := anthropic.NewClient() // reads ANTHROPIC_BASE_URL and ANTHROPIC_API_KEY
	b := batch{client: &client}
	flag.StringVar(&b.docs, "docs", "docs", "the folder of .md and .txt files")
	flag.StringVar(&b.questions, "questions", "questions.txt", "the file of questions, one a line")
	flag.StringVar(&b.keep, "keep", ".batch", "the folder for replies that have been paid for")
	flag.StringVar(&b.model, "model", "claude-sonnet-5", "the model")
	flag.Parse()

	// The error is printed as the SDK gave it: that is how comeback tells a limit from a bug.
	if err := b.run(context.Background(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
