version: "2"

run:
  tests: true
  timeout: 20m

linters:
  default: standard
  enable: [depguard, errorlint, misspell, nolintlint, revive, unconvert]
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
    depguard:
      rules:
        no-beam:
          files:
            - "**/internal/**"
            - "!**/internal/cli/**"
            - "!**/internal/beamkit/**"
            - "!**/internal/failures/**"
            - "!**/internal/localrun/**"
            - "!**/sdf/**"
            - "**/bqio/bqlocal/**"
          deny:
            - pkg: github.com/apache/beam
              desc: this package is built and tested without Beam
        internal-comes-first:
          files:
            - "**/internal/**"
            - "!**/internal/cli/**"
            - "!**/internal/failures/**"
            - "!**/internal/tabletest/**"
            - "!**/bqio/**"
            - "!**/sdf/**"
            - "!$test"
          deny:
            - { pkg: example.com/recbeam.git/sdf, desc: imports point to earlier layers }
            - { pkg: example.com/recbeam.git/bqio, desc: imports point to earlier layers }
            - { pkg: example.com/recbeam.git/transforms, desc: imports point to earlier layers }
            - { pkg: example.com/recbeam.git/pipelines, desc: imports point to earlier layers }
        server-is-independent:
          files: ["**/bqio/bqlocal/**", "!$test"]
          list-mode: lax
          allow: [example.com/recbeam.git/bqio/bqlocal]
          deny:
            - pkg: example.com/recbeam.git
              desc: the server judges the sink, so they share no code
        sdf-layer:
          files: ["**/sdf/**", "!$test"]
          deny:
            - { pkg: example.com/recbeam.git/bqio, desc: imports point to earlier layers }
            - { pkg: example.com/recbeam.git/transforms, desc: imports point to earlier layers }
            - { pkg: example.com/recbeam.git/pipelines, desc: imports point to earlier layers }
        bqio-layer:
          files: ["**/bqio/**", "!$test"]
          deny:
            - { pkg: example.com/recbeam.git/sdf/tfrecord, desc: bqio knows nothing of TFRecord }
            - { pkg: example.com/recbeam.git/transforms, desc: imports point to earlier layers }
            - { pkg: example.com/recbeam.git/pipelines, desc: imports point to earlier layers }
        transforms-layer:
          files: ["**/transforms/**", "!$test"]
          deny:
            - { pkg: example.com/recbeam.git/pipelines, desc: imports point to earlier layers }
        flags-belong-to-cli:
          files: ["!**/internal/cli/**", "!**/cmd/**", "!**/scripts/**", "!$test"]
          deny:
            - { pkg: flag, desc: only internal/cli parses flags }
            - { pkg: github.com/apache/beam/sdks/v2/go/pkg/beam/x/beamx, desc: only internal/cli chooses runners }
            - { pkg: example.com/recbeam.git/internal/cli, desc: nothing builds on the command line }
  exclusions:
    presets: [std-error-handling]
    rules:
      # The catalogue quotes Beam's messages, capitals included, so that people who search for them find it.
      - { path: internal/failures/, linters: [staticcheck], text: ST1005 }

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
