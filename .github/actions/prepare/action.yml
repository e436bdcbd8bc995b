name: Prepare
description: Installs what stackproof needs, builds it, and restores its cache.
inputs:
  cache:
    description: Jobs with the same name here share a cache of packages and built recipes.
    required: true
runs:
  using: composite
  steps:
    - name: Let this user open KVM, where the runner has it
      shell: bash
      run: if [[ -e /dev/kvm ]]; then sudo chmod a+rw /dev/kvm; fi
    - uses: Swatinem/rust-cache@v2
    - uses: actions/cache@v4
      with:
        # Disks, and the archives that the agent is packed in, are quicker to make than to fetch.
        path: |
          ~/.cache/stackproof
          !~/.cache/stackproof/disks
          !~/.cache/stackproof/initramfs
        key: stackproof-${{ inputs.cache }}-${{ hashFiles('*.lock', 'images/recipes/**') }}
        restore-keys: stackproof-${{ inputs.cache }}-
    - shell: bash
      run: |
        ./dev setup --all
        cargo build --locked
        echo "$PWD/target/debug" >>"$GITHUB_PATH"
