name: Prepare
description: Installs what stackproof needs, builds it, and restores its cache.
inputs:
  cache:
    description: Jobs with the same name here share a cache of packages and built recipes.
    required: true
runs:
  using: composite
  steps:
    - uses: Swatinem/rust-cache@v2
    - uses: actions/cache@v4
      with:
        # An exclusion works only on what a pattern itself matched, so the cache's folders are
        # matched one by one. Those left out are quicker to make than to fetch, or have a cache of
        # their own.
        path: |
          ~/.cache/stackproof/*
          !~/.cache/stackproof/accelerator
          !~/.cache/stackproof/disks
          !~/.cache/stackproof/evidence
          !~/.cache/stackproof/initramfs
          !~/.cache/stackproof/snapshots
        key: stackproof-${{ inputs.cache }}-${{ hashFiles('*.lock', 'images/recipes/**') }}
        restore-keys: stackproof-${{ inputs.cache }}-
    - shell: bash
      run: |
        ./dev setup --all
        tools/open_kvm.sh
        cargo build --locked
        echo "$PWD/target/debug" >>"$GITHUB_PATH"
        # Each cache starts as a copy of the last one, and so would only grow.
        target/debug/stackproof cache prune --older-than 14 --max-size 4
