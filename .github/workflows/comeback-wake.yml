# Starts parked Claude jobs again. comeback enables this workflow only while one is nearly due.
name: comeback wake
on:
  schedule: [{cron: "8-59/15 * * * *"}]
  workflow_dispatch:
jobs:
  wake:
    uses: $/.github/workflows/wake.yml
    permissions: {contents: write, actions: write, pull-requests: read, issues: read}
