name: stackproof
description: Tests profilers against CPython and Ruby builds in VMs, and keeps the report.
inputs:
  args:
    description: What follows `stackproof`, split as a shell would.
    default: ""
  artifact:
    description: The name that the results are uploaded under.
    default: stackproof
runs:
  using: composite
  steps:
    - uses: actions/cache@v4
      with:
        path: |
          ~/.cache/stackproof
          !~/.cache/stackproof/disks
          ${{ runner.temp }}/stackproof-build
        key: stackproof-${{ inputs.artifact }}-${{ runner.arch }}-${{ hashFiles('**/*.lock') }}
        restore-keys: stackproof-${{ inputs.artifact }}-${{ runner.arch }}-
    - name: Install
      shell: bash
      run: |
        if [[ -e /dev/kvm ]]; then sudo chmod a+rw /dev/kvm; fi
        "$GITHUB_ACTION_PATH/dev" setup
        cargo install --locked --path "$GITHUB_ACTION_PATH/orchestrator" --target-dir "$RUNNER_TEMP/stackproof-build"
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
