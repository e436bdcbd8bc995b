name: Release
on:
  release:
    types: [published]
permissions:
  contents: write
jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: Swatinem/rust-cache@v2
      - run: ./dev dist
      - env:
          GH_TOKEN: ${{ github.token }}
          TAG: ${{ github.event.release.tag_name }}
        run: gh release upload "$TAG" --clobber target/dist/*.tar.gz target/dist/*.tar.gz.sha256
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
