# A batch on the Anthropic SDK. The host action runs it, because it needs the Go that setup-go installs.
name: Questions
on:
  schedule: [{cron: "41 4 * * 1"}]
  workflow_dispatch:
jobs:
  answer:
    runs-on: ubuntu-latest
    permissions: {contents: write, actions: write}
    steps:
      - uses: actions/checkout@93cb6efe18208431cddfb8368fd83d5badbf9bfd # v5.0.1
        with: {persist-credentials: false}
      - uses: actions/setup-go@4a3601121dd01d1626a1e23e37211e3254c1c06c # v6.4.0
        with: {go-version-file: go.mod}
      - id: batch
        uses: comeback-action/comeback/host@v1
        with:
          run: go run ./examples/batch -docs docs -questions examples/batch/questions.txt -keep .batch > answers.md
          keep: .batch
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
      - if: steps.batch.outputs.status == 'completed'
        run: cat answers.md >> "$GITHUB_STEP_SUMMARY"
