name: stackproof
on:
  pull_request:
  push:
    branches: [main]
  # GitHub drops a cache that is not used for a week.
  schedule:
    - cron: "17 3 * * 1,4"
permissions:
  contents: read
env:
  CELLS: debian-trixie/python3.13/x86_64/qemu-6.12,conda/ruby3.4/x86_64/*
  IS_PULL_REQUEST: ${{ github.event_name == 'pull_request' }}
jobs:
  stackproof:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - name: Build the profiler
        run: CGO_ENABLED=0 go build -o ebpf-profiler .

      - name: Fetch the latest results of main
        if: env.IS_PULL_REQUEST == 'true'
        uses: actions/cache/restore@v4
        with:
          path: baseline
          key: baseline-
          restore-keys: baseline-
          fail-on-cache-miss: true

      # Set the repository variable STACKPROOF_REPOSITORY to the OWNER/NAME that you got stackproof from,
      # and STACKPROOF_RELEASE to the tag of a release.
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.STACKPROOF_REPOSITORY }}
          ref: ${{ vars.STACKPROOF_RELEASE }}
          path: .stackproof
      - uses: ./.stackproof
        # What is red on main is the baseline.
        continue-on-error: ${{ env.IS_PULL_REQUEST != 'true' }}
        with:
          repository: ${{ vars.STACKPROOF_REPOSITORY }}
          release: ${{ vars.STACKPROOF_RELEASE }}
          args: >-
            --profiler otel=./ebpf-profiler --cell ${{ env.CELLS }}
            ${{ env.IS_PULL_REQUEST == 'true' && '--baseline baseline' || '' }}

      - name: Keep the results of main, unless a cell could not be tested
        if: env.IS_PULL_REQUEST != 'true'
        run: |
          jq --exit-status 'all(.cells[]; .verdict != "error")' results/results.json
          install -D results/results.json baseline/results.json
      - if: env.IS_PULL_REQUEST != 'true'
        uses: actions/cache/save@v4
        with:
          path: baseline
          key: baseline-${{ github.run_id }}-${{ github.run_attempt }}
