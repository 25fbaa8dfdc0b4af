package inputs

// Output is one output of an action, and a key of the command's JSON.
type Output struct{ Name, Help string }

// RunOutputs lists the outputs of the main action and of `comeback run`.
func RunOutputs() []Output {
	return []Output{
		{"status", "completed; parked (it will be started again, whether the step is green or red); failed; or skipped (another run has or had this work)."},
		{"limit_kind", "none, api_rate, session, weekly, model, spend_cap, credit or overloaded."},
		{"retry_after_hours", "Decimal hours until another try makes sense. 0 only after success."},
		{"reset_at", "When the limit clears, in RFC 3339 and UTC. Empty unless the server or the CLI stated it."},
		{"failure_kind", "Empty, auth, context, max_turns, budget, network or other."},
		{"limit_source", "Who refused: anthropic, relay, gateway, proxy, cloud or unknown. It is unknown without a limit."},
		{"utilization", "The fullest limit seen, from 0 to 1. From 0.8 the step warns."},
		{"result", "Claude's final answer. It is untrusted text: pass it to a script through env."},
		{"session_id", "The conversation's id, which stays the same over resumes."},
		{"attempt", "1 for a fresh job, and one more each time that it comes back."},
		{"cost_usd", "What the whole job has cost so far, as the CLI counts it."},
		{"permission_denials", "How many tool calls were denied."},
		{"execution_file", "The path of a file with this run's whole output, known secrets masked."},
		{"structured_output", "The JSON answer, when claude_args has --json-schema."},
	}
}

// WakeOutputs lists the outputs of the wake action.
func WakeOutputs() []Output {
	return []Output{
		{"woken", "How many runs this tick started."},
		{"parked", "How many jobs still wait for their time."},
		{"next_wake_at", "When the next of them is due, in RFC 3339 and UTC. Empty if there is none."},
	}
}
