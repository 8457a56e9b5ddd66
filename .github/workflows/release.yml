# A tag builds a wheel for each platform, tries it, and attaches it and its binary to a draft release.
# This workflow has not been run by the project.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          manylinux: "2_28"
          args: --release --strip --out dist
      - uses: astral-sh/setup-uv@v6
      - name: Try the wheel, and pack its binary
        shell: bash
        env:
          TARGET: ${{ matrix.target }}
        run: |
          uvx --from dist/*.whl toolcrib demo
          uv tool install dist/*.whl
          binary=$(find "$(uv tool dir)/toolcrib" -type f \( -name toolcrib -o -name toolcrib.exe \))
          mkdir pack
          cp "$binary" LICENSE-APACHE LICENSE-MIT pack
          tar -czf "dist/toolcrib-$TARGET.tar.gz" -C pack .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  draft:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
