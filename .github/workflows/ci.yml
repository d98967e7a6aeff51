# The checks are the scripts of .ci/, which .ci/run also calls.
name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    # Libraries change while lcurve does not.
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.script }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {script: lint}
          - {script: test, programs: true}
          - {script: image, programs: true}
          - {script: versions}
          - {script: unpinned}
    runs-on: ubuntu-latest
    timeout-minutes: 60
    container:
      image: debian:12
      # The tests make network namespaces, and the image is built in a chroot.
      options: --privileged --init
    steps:
      - name: Install what the scripts themselves need
        run: |
          apt-get update -qq
          apt-get install -qq --no-install-recommends \
            bzip2 ca-certificates curl git make openssl python3 python3-venv
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          generate-run-shell: false
      - run: .ci/install-python
      - if: matrix.programs
        run: .ci/install-programs
      - run: .ci/${{ matrix.script }}
