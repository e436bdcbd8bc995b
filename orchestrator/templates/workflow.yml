name: stackproof
on:
  pull_request:
  schedule:
    - cron: "17 3 * * *"
permissions:
  contents: read
jobs:
  stackproof:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      # Build your profiler here, and add `--profiler mine=PATH` to the arguments below.

      # Set the repository variable STACKPROOF_REPOSITORY to the OWNER/NAME that you got stackproof from,
      # and STACKPROOF_RELEASE to the tag of a release. Without a release, each job compiles stackproof.
      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.STACKPROOF_REPOSITORY }}
          ref: ${{ vars.STACKPROOF_RELEASE }}
          path: .stackproof
      - uses: ./.stackproof
        with:
          repository: ${{ vars.STACKPROOF_REPOSITORY }}
          release: ${{ vars.STACKPROOF_RELEASE }}
          args: ${{ github.event_name == 'schedule' && '--latest --backend qemu' || '--profile smoke' }}
