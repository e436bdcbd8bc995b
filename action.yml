name: stackproof
description: Tests profilers against builds of interpreters in VMs, and keeps the report.
inputs:
  args:
    description: What follows `stackproof`, split as a shell would.
    default: ""
  artifact:
    description: The name that the results are uploaded under.
    default: stackproof
  release:
    description: The tag of the release whose archive is used. By default it is the action's own ref. With no archive, stackproof is compiled.
    default: ""
  repository:
    description: The OWNER/NAME that has that release. By default it is the action's own.
    default: ""
runs:
  using: composite
  steps:
    - uses: actions/cache@v4
      with:
        # An exclusion works only on what a pattern itself matched, so the cache's folders are
        # matched one by one. Those left out are quicker to make than to fetch.
        path: |
          ~/.cache/stackproof/*
          !~/.cache/stackproof/accelerator
          !~/.cache/stackproof/disks
          !~/.cache/stackproof/initramfs
          !~/.cache/stackproof/snapshots
          ${{ runner.temp }}/stackproof-build
        key: stackproof-${{ inputs.artifact }}-${{ runner.arch }}-${{ hashFiles('**/*.lock') }}
        restore-keys: stackproof-${{ inputs.artifact }}-${{ runner.arch }}-
    - name: Install
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        RELEASE: ${{ inputs.release || github.action_ref }}
        REPOSITORY: ${{ inputs.repository || github.action_repository }}
      run: |
        "$GITHUB_ACTION_PATH/tools/install_in_action.sh"
        "$GITHUB_ACTION_PATH/tools/open_kvm.sh"
    - name: Prune the cache, which starts as a copy of the last one and so would only grow
      shell: bash
      run: stackproof cache prune --older-than 14 --max-size 4
    - name: Run
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
      # xargs splits at spaces and honours quotes, and expands nothing.
      run: |
        mapfile -d '' words < <(xargs -r printf '%s\0' <<<"$ARGS")
        stackproof "${words[@]}"
    - if: always()
      shell: bash
      run: cat results/summary.md >>"$GITHUB_STEP_SUMMARY" || true
    - if: always()
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: results
