name: Release
on:
  release:
    types: [published]
permissions:
  contents: write
jobs:
  qualify:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/prepare
        with:
          cache: release
      - run: stackproof --profile release
      - name: Attach the report, whether or not it qualifies
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event.release.tag_name }}
        run: |
          cat results/summary.md >>"$GITHUB_STEP_SUMMARY"
          gh release upload "$TAG" --clobber results/report.html results/results.json results/junit.xml
