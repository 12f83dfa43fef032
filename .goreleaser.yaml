version: 2
project_name: errand

builds:
  - main: ./cmd/errand
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # "errand version" prints the tag that Go stamps from the repository.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    # Otherwise unpacking would replace a README.md or a LICENSE in the current folder.
    wrap_in_directory: true
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - errand.schema.json
      - docs/*
      # The manual's commands name these.
      - examples/benchmark/*
      - examples/orderbot/errand.yaml
      - server/openapi.yaml

checksum:
  name_template: checksums.txt

release:
  draft: true
