version: "2"

run:
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - errorlint
    - lll
    - misspell
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
  settings:
    lll:
      line-length: 120
      tab-width: 4
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      disable:
        - float-compare # Metrics are counts, which are exact.
        - require-error # A test may go on after a failed check of an error.
  exclusions:
    presets:
      - std-error-handling # Close, Flush and printing to a terminal.
    rules:
      # Code that shows the use of an API keeps its parameters' names.
      - {path: _test\.go$, linters: [revive], text: unused-parameter}
      # A test's helper may take what happens to be the same at every call.
      - {path: _test\.go$, linters: [unparam]}
      # A marker or a directive cannot be broken. Generated files are left out already.
      - {source: '^\s*//(go:| \+kubebuilder:)', linters: [lll]}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
