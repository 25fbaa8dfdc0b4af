# The whole job in one call. It runs on the runner itself, so Claude can use what setup installs.
name: Flaky tests
on:
  schedule: [{cron: "52 11 * * 3"}]
  workflow_dispatch:
jobs:
  claude:
    uses: comeback-action/comeback/.github/workflows/run.yml@v1
    permissions: {contents: write, actions: write}
    with:
      setup: npm ci
      prompt: Run the tests five times, and explain any that fail only sometimes.
      claude_args: --allowedTools "Bash(npm test:*)"
    secrets:
      anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
