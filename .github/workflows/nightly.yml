name: Nightly
on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: nightly
jobs:
  resolve:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/prepare
        with:
          cache: resolve
      # Once, so that every shard tests the same packages. What cannot be reached is left
      # out of this lock, and is an error in its shard.
      - run: stackproof update --profile nightly --lock nightly.lock || test -e nightly.lock
      - uses: actions/upload-artifact@v4
        with:
          name: lock
          path: nightly.lock
  slow-tests:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/test
        with:
          command: ./dev test --all
  shard:
    needs: resolve
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          name: lock
      - uses: ./.github/actions/prepare
        with:
          cache: shard-${{ matrix.shard }}
      # A cache is written once for each key, and the evidence has to be last night's.
      - uses: actions/cache@v4
        with:
          path: ~/.cache/stackproof/evidence
          key: evidence-${{ matrix.shard }}-${{ github.run_id }}
          restore-keys: evidence-${{ matrix.shard }}-
      # The merged report decides. On Sundays every guest runs, and on other days only what has changed.
      - run: |
          reuse=(--reuse)
          if [[ $(date --utc +%u) == 7 ]]; then reuse=(); fi
          stackproof --profile nightly --locked --lock nightly.lock --shard ${{ matrix.shard }}/${{ strategy.job-total }} "${reuse[@]}"
        continue-on-error: true
      - uses: actions/upload-artifact@v4
        with:
          name: shard-${{ matrix.shard }}
          path: results
  report:
    needs: shard
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      issues: write
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/prepare
        with:
          cache: report
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - uses: actions/cache/restore@v4
        with:
          path: ~/history
          key: history-${{ github.run_id }}
          restore-keys: history-
      - id: merge
        run: |
          shopt -s nullglob
          earlier=(~/history/*/)
          stackproof report shards/* ${earlier[0]:+--history} "${earlier[@]}"
      - name: Keep the results of the last 60 nights
        if: always()
        run: |
          test ! -e results/results.json || install -D results/results.json ~/history/"$(date --utc +%FT%T)"/results.json
          printf '%s\0' ~/history/* | head -z -n -60 | xargs -0 rm -rf
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: ~/history
          key: history-${{ github.run_id }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: results
          path: results
      - name: Keep one issue up to date
        if: always()
        env:
          GH_TOKEN: ${{ github.token }}
          OUTCOME: ${{ steps.merge.outcome }}
          RUN: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
        run: |
          { echo "From $RUN"; echo; cat results/summary.md || echo "The shards could not be merged."; } | tee body.md >>"$GITHUB_STEP_SUMMARY"
          gh label create nightly --force --description "The nightly run is not green"
          issue=$(gh issue list --label nightly --state open --json number --jq '.[0].number // empty')
          if [[ $OUTCOME == success ]]; then
            if [[ -n $issue ]]; then gh issue close "$issue" --comment "Green again: $RUN"; fi
          elif [[ -n $issue ]]; then
            gh issue edit "$issue" --body-file body.md
          else
            gh issue create --label nightly --title "The nightly run is not green" --body-file body.md
          fi
