name: Test
description: Runs the tests, with none skipped for lack of a privilege.
inputs:
  command:
    description: The command that runs them.
    required: true
runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@v2
    - uses: ./.github/actions/prepare
      with:
        cache: test
    - name: Lift Ubuntu's limits on ptrace and on user namespaces
      shell: bash
      run: sudo sysctl --ignore kernel.yama.ptrace_scope=0 kernel.apparmor_restrict_unprivileged_userns=0
    - shell: bash
      env:
        COMMAND: ${{ inputs.command }}
      run: $COMMAND
    - name: Test `record` again as root, who alone may use eBPF here
      shell: bash
      run: cargo test --locked --test cells --config "target.'cfg(unix)'.runner='sudo --preserve-env'" -- record
