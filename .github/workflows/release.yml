name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    name: Build for ${{ matrix.architecture }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - architecture: amd64
            runner: ubuntu-24.04
          # Untried: outrigger has not yet been built or run on arm64.
          - architecture: arm64
            runner: ubuntu-24.04-arm
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    defaults:
      run:
        # A login shell has the micromamba environment on its PATH.
        shell: bash -leo pipefail {0}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: release
          create-args: grpcurl=1.9.3
      - name: Install Rust and buildah
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
          sudo apt-get update
          sudo apt-get install --yes buildah jq
      - name: Check that the tag names this version
        run: test "$GITHUB_REF_NAME" = "v$(cargo pkgid --package outrigger | sed 's/.*[#@]//')"
      - run: scripts/release
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.architecture }}
          path: dist/*.tar*
          if-no-files-found: error

  draft:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: artifacts
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          mkdir dist
          # Both builds made the same source archive.
          for folder in artifacts/*; do cp "$folder"/* dist/; done
          cd dist
          sha256sum outrigger-* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" \
            --notes "The arm64 (aarch64) files are untried: the test suite runs on amd64 only." ./*
