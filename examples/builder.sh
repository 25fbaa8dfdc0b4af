#!/usr/bin/env bash
# A builder outside Actions. No runner is billed, so on a limit comeback waits and then resumes.
# In a crontab, where flock skips a night on which the last job is still waiting:
#
#   PATH=/usr/local/bin:/usr/bin:/bin
#   17 3 * * * flock -n ~/builder.lock ~/builder.sh ~/project >>~/builder.log 2>&1
set -euo pipefail
cd "$1"

CLAUDE_CODE_OAUTH_TOKEN=$(<~/.config/builder/token)
export CLAUDE_CODE_OAUTH_TOKEN

comeback run --prompt "Do the first open item in TODO.md, and tick it off." --claude-args "--permission-mode acceptEdits"

# This is reached only when the job has completed.
git add --all
git diff --cached --quiet || git commit -m "Do the next item in TODO.md"
