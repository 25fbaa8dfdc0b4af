// Package outcome turns the output of a run into what happened and when it clears.
package outcome

import (
	"encoding/json"
	"net/http"
	"time"
)

// LimitKind is the limit_kind output.
type LimitKind string

// The limits that can stop a run.
const (
	LimitNone       LimitKind = "none"
	LimitAPIRate    LimitKind = "api_rate"
	LimitSession    LimitKind = "session"
	LimitWeekly     LimitKind = "weekly"
	LimitModel      LimitKind = "model"
	LimitSpendCap   LimitKind = "spend_cap"
	LimitCredit     LimitKind = "credit"
	LimitOverloaded LimitKind = "overloaded"
)

// FailureKind is the failure_kind output. It is empty after a success and after a limit.
type FailureKind string

// The ways in which a run fails without meeting a limit.
const (
	FailureAuth     FailureKind = "auth"
	FailureContext  FailureKind = "context"
	FailureMaxTurns FailureKind = "max_turns"
	FailureBudget   FailureKind = "budget"
	FailureNetwork  FailureKind = "network"
	FailureOther    FailureKind = "other"
)

// Source is the limit_source output: who refused.
type Source string

// Those who can refuse a request.
const (
	SourceAnthropic Source = "anthropic"
	SourceRelay     Source = "relay"
	SourceGateway   Source = "gateway"
	SourceProxy     Source = "proxy"
	SourceCloud     Source = "cloud"
	SourceUnknown   Source = "unknown"
)

// Outcome is how a run ended.
type Outcome struct {
	Limit   LimitKind
	Failure FailureKind
	Source  Source
	// ResetAt is only ever a time that the server or the CLI stated.
	ResetAt time.Time
	// Family is the model family, in lower case, whose ceiling was reached.
	Family string
	// Subscription marks a subscription's spend or credit message, which often hides a window.
	Subscription bool
	// Evidence is the error that decided the matter. It is untrusted text.
	Evidence string
}

// Limited reports whether a limit stopped the run.
func (o Outcome) Limited() bool { return o.Limit != LimitNone && o.Limit != "" }

// Succeeded reports whether the run finished its work.
func (o Outcome) Succeeded() bool { return !o.Limited() && o.Failure == "" }

// Transcript is the little that is kept of a run's output.
type Transcript struct {
	Empty            bool // there was no output but white space
	SessionID        string
	Model            string
	Result           string // the final answer
	StructuredOutput json.RawMessage
	CostUSD          float64 // of the whole conversation, as the CLI counts it
	Turns            int     // real assistant turns of the main agent: the job's progress
	DeniedTools      []string
	FailedMCPServers []string
	Utilization      float64 // the fullest limit seen, 0 to 1
	Retries          int     // refusals that the CLI waited out
	RetryTime        time.Duration
	ResumeRefused    bool // the CLI would not resume the conversation
}

// Refusal is an error reply as the governor saw it on the wire.
type Refusal struct {
	Status int
	Header http.Header
	Body   []byte
	At     time.Time
}

// Run is all that is known of a run that has ended.
type Run struct {
	Transcript Transcript
	ExitCode   int
	// Refusal is the last reply to the main agent, if that was an error. It only adds detail.
	Refusal *Refusal
}
