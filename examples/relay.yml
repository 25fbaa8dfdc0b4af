# Through a relay or a gateway. Most send no rate-limit headers, so state the limits that you know.
name: Changelog
on:
  schedule: [{cron: "23 7 * * *"}]
  workflow_dispatch:
jobs:
  changelog:
    runs-on: ubuntu-latest
    permissions: {contents: write, actions: write}
    steps:
      - uses: actions/checkout@93cb6efe18208431cddfb8368fd83d5badbf9bfd # v5.0.1
        with: {persist-credentials: false}
      - uses: comeback-action/comeback@v1
        with:
          prompt: Say which features in the README are missing from CHANGELOG.md.
          requests_per_minute: 20
          max_concurrency: 2
        env:
          ANTHROPIC_BASE_URL: ${{ vars.RELAY_URL }}
          ANTHROPIC_AUTH_TOKEN: ${{ secrets.RELAY_TOKEN }}
