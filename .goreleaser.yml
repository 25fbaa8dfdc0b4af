version: 2
project_name: comeback

builds:
  - main: ./cmd/comeback
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/comeback-action/comeback/internal/cli.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  # With no version in the name, releases/latest/download/ is a lasting address.
  - name_template: comeback_{{ .Os }}_{{ .Arch }}
    formats: [tar.gz]
    files: [LICENSE]

checksum:
  name_template: checksums.txt

# The release workflow publishes, once it has committed the checksums.
release:
  disable: true
changelog:
  disable: true
