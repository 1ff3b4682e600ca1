version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
  settings:
    # Each rule denies a layer the ones above it, in the order of docs/architecture.md.
    depguard:
      rules:
        stack:
          files: ["${base-path}/internal/stack/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}]
        fs:
          files: ["${base-path}/fs/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}]
        # These stand beside fs: each gives the tree to one kind of client.
        clients:
          files: ["${base-path}/internal/serve/**", "${base-path}/internal/export/**", "${base-path}/internal/watch/**",
                  "${base-path}/internal/compare/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs}]
        vfs:
          files: ["${base-path}/internal/vfs/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs}]
        nodes:
          files: ["${base-path}/nodes/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}]
        verify:
          files: ["${base-path}/internal/verify/**", "${base-path}/internal/search/**", "${base-path}/internal/feeds/**",
                  "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}]
        report:
          files: ["${base-path}/internal/report/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}, {pkg: bergfs/internal/verify}]
        query:
          files: ["${base-path}/internal/query/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}, {pkg: bergfs/internal/verify},
                 {pkg: bergfs/internal/report}]
        resolver:
          files: ["${base-path}/resolver/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}, {pkg: bergfs/internal/verify},
                 {pkg: bergfs/internal/report}, {pkg: bergfs/internal/query}]
        render:
          files: ["${base-path}/internal/render/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}, {pkg: bergfs/internal/verify},
                 {pkg: bergfs/internal/report}, {pkg: bergfs/internal/query}, {pkg: bergfs/resolver}]
        rowdiff:
          files: ["${base-path}/internal/rowdiff/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}, {pkg: bergfs/internal/verify},
                 {pkg: bergfs/internal/report}, {pkg: bergfs/internal/query}, {pkg: bergfs/resolver},
                 {pkg: bergfs/internal/render}]
        # Rows know no spool.
        rows:
          files: ["${base-path}/internal/rows/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}, {pkg: bergfs/internal/verify},
                 {pkg: bergfs/internal/report}, {pkg: bergfs/internal/query}, {pkg: bergfs/resolver},
                 {pkg: bergfs/internal/render}, {pkg: bergfs/internal/rowdiff}, {pkg: bergfs/internal/spool}]
        format:
          files: ["${base-path}/internal/format/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}, {pkg: bergfs/internal/verify},
                 {pkg: bergfs/internal/report}, {pkg: bergfs/internal/query}, {pkg: bergfs/resolver},
                 {pkg: bergfs/internal/render}, {pkg: bergfs/internal/rowdiff}, {pkg: bergfs/internal/rows}]
        # The spool knows nothing of Iceberg.
        spool:
          files: ["${base-path}/internal/spool/**", "!$test"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}, {pkg: bergfs/internal/verify},
                 {pkg: bergfs/internal/report}, {pkg: bergfs/internal/query}, {pkg: bergfs/resolver},
                 {pkg: bergfs/internal/render}, {pkg: bergfs/internal/rowdiff}, {pkg: bergfs/internal/rows},
                 {pkg: bergfs/internal/format}, {pkg: bergfs/iceberg}]
        foundations:
          files: ["$all", "!$test", "!${base-path}/internal/cli/**", "!${base-path}/internal/stack/**",
                  "!${base-path}/fs/**", "!${base-path}/internal/vfs/**", "!${base-path}/nodes/**",
                  "!${base-path}/internal/verify/**", "!${base-path}/internal/report/**",
                  "!${base-path}/internal/query/**", "!${base-path}/resolver/**", "!${base-path}/internal/render/**",
                  "!${base-path}/internal/rowdiff/**", "!${base-path}/internal/rows/**",
                  "!${base-path}/internal/format/**", "!${base-path}/internal/spool/**", "!${base-path}/main.go",
                  "!${base-path}/internal/serve/**", "!${base-path}/internal/export/**",
                  "!${base-path}/internal/watch/**", "!${base-path}/internal/compare/**",
                  "!${base-path}/internal/search/**", "!${base-path}/internal/feeds/**",
                  "!${base-path}/scripts/**", "!${base-path}/internal/testing/**", "!${base-path}/internal/e2e/**"]
          deny: [{pkg: bergfs/internal/cli}, {pkg: bergfs/internal/stack}, {pkg: bergfs/fs},
                 {pkg: bergfs/internal/vfs}, {pkg: bergfs/nodes}, {pkg: bergfs/internal/verify},
                 {pkg: bergfs/internal/report}, {pkg: bergfs/internal/query}, {pkg: bergfs/resolver},
                 {pkg: bergfs/internal/render}, {pkg: bergfs/internal/rowdiff}, {pkg: bergfs/internal/rows},
                 {pkg: bergfs/internal/format}, {pkg: bergfs/internal/spool}]
        fuse:
          files: ["$all", "!${base-path}/fs/**"]
          deny: [{pkg: github.com/hanwen/go-fuse}]
        test-helpers:
          files: ["$all", "!$test", "!${base-path}/internal/testing/**", "!${base-path}/internal/e2e/**"]
          deny: [{pkg: bergfs/internal/testing}, {pkg: bergfs/internal/e2e}]
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: error-strings
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: var-naming
  exclusions:
    rules:
      # Closing what was only read cannot lose data.
      - linters: [errcheck]
        source: 'defer .*Close\(\)'
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable:
    - gofmt
