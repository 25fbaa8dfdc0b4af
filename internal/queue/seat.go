package queue

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Seat says which job a ticket or a step is. Each field is a digest.
type Seat struct {
	// Slot is the workflow, job, matrix leg, step, ref and inputs, or else the key.
	Slot string `json:"slot"`
	// Step is the workflow, job, matrix leg and step.
	Step string `json:"step"`
	// Leg is the workflow, job and matrix leg.
	Leg string `json:"leg"`
	// Call is the workflow, ref and inputs: all that a dispatch can say.
	Call string `json:"call"`
	// Series is Leg and Call, and the run of an event with a payload: what the steps of one job share.
	Series string `json:"series"`
}

// Position is where a step is, in plain words.
type Position struct {
	Workflow, Job, Matrix, Step, Ref string
	// Inputs are the dispatch inputs that differ from their defaults.
	Inputs map[string]string
	// Run is set for an event with a payload, whose work no other run may take over.
	Run int64
	Key string
}

// Seat returns the digests of a position.
func (p Position) Seat() Seat {
	call := []string{p.Workflow, p.Ref}
	for _, name := range slices.Sorted(maps.Keys(p.Inputs)) {
		call = append(call, name, p.Inputs[name])
	}
	s := Seat{Leg: digest(p.Workflow, p.Job, p.Matrix), Call: digest(call...)}
	s.Step = digest(s.Leg, p.Step)
	s.Series = digest(s.Leg, s.Call, fmt.Sprint(p.Run))
	s.Slot = digest(s.Series, p.Step)
	if p.Key != "" {
		s.Slot = digest("key", p.Key)
	}
	return s
}

// Owns reports whether a ticket's id was made for this slot, which can be told even of a ticket that cannot be read.
func (s Seat) Owns(id string) bool { return strings.HasPrefix(id, s.idPrefix()) }

func (s Seat) idPrefix() string { return s.Slot[:8] + "-" }

// digest hashes words so that no two lists of them run together.
func digest(words ...string) string {
	hash := sha256.New()
	for _, word := range words {
		fmt.Fprintf(hash, "%d:%s", len(word), word)
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// Nonce returns a short random word.
func Nonce() string { return strings.ToLower(rand.Text()[:10]) }
