#!/usr/bin/env bash
# Builds, runs and tests Midturn, and first installs any missing build tools.
set -euo pipefail

caller_directory=$PWD
cd "$(dirname "$0")"
# shellcheck source=scripts/tools.sh
source scripts/tools.sh

target_directory=${CARGO_TARGET_DIR:-$PWD/target}
# Leaves 10 kB of a 500 kB cold load for the HTML document.
max_bundle_bytes=490000

print_help() {
  cat <<'TEXT'
./x run [ARGS]     build the app and start it; ARGS go to `midturn serve`
./x dev [ARGS]     the same with a debug build, and again on every change
./x build          make target/release/midturn
./x dist           make an archive of that in target/
./x debug          make target/debug/midturn, and the scripted model that tests use
./x test           run every test
./x agents         install the outside agents that the conformance tests run against
./x lint           check the formatting, and run every linter
./x size           check the size of the release bundle
./x test-bundle    the same, then run the main browser tests on that bundle
./x bench [ROWS]   measure the release build
./x bench-agents   measure what it adds to each outside agent
./x cargo ARGS     run cargo with these tools, and the bundle of the last `./x debug`
TEXT
}

# build_bundle OUTPUT_DIRECTORY [TRUNK_FLAGS]. Trunk rewrites every file, and new timestamps make cargo rebuild the
# server, so OUTPUT_DIRECTORY is replaced only if its contents differ.
build_bundle() {
  require_bundler
  mkdir -p "$target_directory"
  trunk build --log warn --dist "$target_directory/trunk" "${@:2}"
  diff -rq "$target_directory/trunk" "$1" &>/dev/null || { rm -rf "$1" && cp -R "$target_directory/trunk" "$1"; }
}

build_release_bundle() {
  build_bundle "$target_directory/pages" --locked --release
}

build_release() {
  build_release_bundle
  MIDTURN_BUNDLE=$target_directory/pages cargo build --locked --release --package midturn
}

run_release() {
  build_release
  cd "$caller_directory"
  exec "$target_directory/release/midturn" serve "$@"
}

build_archive() {
  build_release
  local name staging_directory
  name=$("$target_directory/release/midturn" --version | tr ' ' -)-$(rustc --print host-tuple)
  staging_directory=$(mktemp -d)
  mkdir "$staging_directory/$name"
  cp -R "$target_directory/release/midturn" README.md CHANGELOG.md LICENSE docs "$staging_directory/$name"
  tar -czf "$target_directory/$name.tar.gz" -C "$staging_directory" "$name"
  rm -r "$staging_directory"
  echo "$target_directory/$name.tar.gz"
}

# Every crate except the wasm-only `frontend`. Native builds that select the same packages share their artifacts.
native_packages=(--workspace --exclude frontend)

# build_debug_server BUNDLE_DIRECTORY
build_debug_server() {
  export MIDTURN_BUNDLE=$1
  # `--test api` enables the same dependency features as `cargo test`, so the two share their artifacts.
  cargo build "${native_packages[@]}" --bins --test api
}

build_debug() {
  build_bundle dist
  build_debug_server dist
}

# run_browser_tests [PLAYWRIGHT_ARGS]
run_browser_tests() {
  MIDTURN_BIN=$target_directory/debug/midturn SCRIPTED_MODEL_BIN=$target_directory/debug/scripted-model npm --prefix e2e test -- "$@"
}

run_dev_server() {
  require_rust
  require_crate watchexec watchexec-cli "$watchexec_version"
  # shellcheck disable=SC2016
  exec watchexec --restart --shell none --exts rs,toml,css,html,sql,js -- \
    bash -c './x debug && cd "$1" && exec "$0" serve "${@:2}"' "$target_directory/debug/midturn" "$caller_directory" "$@"
}

run_cargo() {
  require_bundler
  MIDTURN_BUNDLE=dist cargo "$@"
}

install_agents() {
  require_node
  e2e/agents/install "$@"
}

run_tests() {
  require_browser
  require_system_package nginx nginx-light nginx
  require_system_package openssl openssl openssl
  if [[ $OSTYPE == linux* ]]; then
    require_system_package bwrap bubblewrap bubblewrap
    # The sandbox's tests give pytest an empty home directory, in which only the system's installation works.
    require_system_package /usr/bin/pytest python3-pytest pytest
  fi
  require_node_modules e2e e2e/mcp
  build_debug
  cargo test "${native_packages[@]}"
  CHROMEDRIVER=$(command -v chromedriver) CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER=wasm-bindgen-test-runner \
    cargo test --target "$wasm_target" --package intent --package frontend
  run_browser_tests
}

run_linters() {
  require_bundler
  require_system_package shellcheck shellcheck shellcheck
  require_node_modules e2e
  cargo fmt --all --check
  [[ -d dist ]] || build_bundle dist
  MIDTURN_BUNDLE=dist cargo clippy --locked "${native_packages[@]}" --all-targets -- --deny warnings
  cargo clippy --locked --target "$wasm_target" --package intent --package app --package frontend --all-targets -- --deny warnings
  npm --prefix e2e run lint
  git grep -lE '^#(!.*sh$| shellcheck shell=)' | xargs shellcheck --external-sources
}

check_bundle_size() {
  build_release_bundle
  require_node
  node e2e/bench/size.ts "$target_directory/pages" "$max_bundle_bytes"
}

# The release bundle is rewritten by frontend/optimizer, which the debug bundle of `./x test` is not.
test_release_bundle() {
  require_browser
  require_node_modules e2e
  check_bundle_size
  build_debug_server "$target_directory/pages"
  run_browser_tests --project=desktop queue-steer-stop settings
}

run_benchmarks() {
  require_browser
  require_node_modules e2e
  build_release
  cargo build --locked --release --package scripted-model --package listener
  BINARIES=$target_directory/release node e2e/bench/main.ts "$@"
}

run_agent_benchmarks() {
  require_node
  e2e/agents/install
  build_release
  MIDTURN_BIN=$target_directory/release/midturn MIDTURN_BUNDLE=$target_directory/pages cargo test "${native_packages[@]}" --bench adapters -- "$@"
}

case ${1:-help} in
  run) run_release "${@:2}" ;;
  dev) run_dev_server "${@:2}" ;;
  build) build_release ;;
  dist) build_archive ;;
  debug) build_debug ;;
  test) run_tests ;;
  agents) install_agents "${@:2}" ;;
  lint) run_linters ;;
  size) check_bundle_size ;;
  test-bundle) test_release_bundle ;;
  bench) run_benchmarks "${@:2}" ;;
  bench-agents) run_agent_benchmarks "${@:2}" ;;
  cargo) run_cargo "${@:2}" ;;
  help | -*) print_help ;;
  *) print_help >&2; exit 2 ;;
esac
