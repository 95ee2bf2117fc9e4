# shellcheck shell=bash
# Finds or installs the tools that ./x needs. Every tool but a system package is installed under $cache_directory.

cache_directory=${XDG_CACHE_HOME:-$HOME/.cache}/midturn
wasm_target=wasm32-unknown-unknown
node_version=26
trunk_version=0.22.1
wasm_opt_version=0.133.0
# shellcheck disable=SC2034 # ./x reads it.
watchexec_version=2.8.0

has_program() { command -v "$1" >/dev/null; }

exit_with_error() {
  echo "x: $*" >&2
  exit 1
}

# has_version PROGRAM MINIMUM: whether `PROGRAM --version` prints MINIMUM or a later version.
has_version() {
  local installed_version
  installed_version=$("$1" --version 2>/dev/null | grep -oE '[0-9]+(\.[0-9]+)+' | head -n 1)
  [[ -n $installed_version ]] && printf '%s\n' "$2" "$installed_version" | sort --check=quiet --version-sort
}

# install_crate PROGRAM CRATE VERSION
install_crate() {
  local prefix=$cache_directory/$2-$3
  [[ -x $prefix/bin/$1 ]] ||
    CARGO_PROFILE_DEV_DEBUG=false cargo install --debug --locked --root "$prefix" --version "$3" "$2"
  PATH=$prefix/bin:$PATH
}

# require_crate PROGRAM CRATE MINIMUM_VERSION
require_crate() {
  has_version "$1" "$3" || install_crate "$@"
}

# require_system_package PROGRAM DEBIAN_PACKAGE HOMEBREW_PACKAGE
require_system_package() {
  PATH=$PATH:/usr/sbin
  if has_program "$1"; then
    return
  elif has_program apt-get; then
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [[ $EUID == 0 ]] || as_root=(sudo "${as_root[@]}")
    echo "x: installing $2 with apt-get" >&2
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq --yes "$2" >/dev/null
  elif has_program brew; then
    brew install "$3"
  else
    exit_with_error "$1 is not on PATH. Install it, and run this command again."
  fi
}

# The crate compiles Binaryen's C++ sources, so conda-forge's prebuilt program is preferred.
require_wasm_opt() {
  has_program wasm-opt && return
  local conda prefix=$cache_directory/wasm-opt
  conda=$(command -v micromamba || command -v mamba || command -v conda) || {
    install_crate wasm-opt wasm-opt "$wasm_opt_version"
    return
  }
  if [[ ! -e $prefix/.complete ]]; then
    echo "x: installing binaryen from conda-forge" >&2
    rm -rf "$prefix"
    "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge binaryen >&2
    touch "$prefix/.complete"
  fi
  PATH=$prefix/bin:$PATH
}

require_rust() {
  local rust_version
  rust_version=$(grep '^rust-version' Cargo.toml | cut -d '"' -f 2)
  has_program rustc ||
    exit_with_error "rustc is not on PATH. Install Rust $rust_version or later with rustup (https://rustup.rs)."
  has_version rustc "$rust_version" ||
    exit_with_error "Midturn needs Rust $rust_version or later, but PATH has $(rustc --version)." \
      "Run: rustup update stable && rustup default stable"
  if [[ ! -d $(rustc --print target-libdir --target "$wasm_target") ]]; then
    has_program rustup || exit_with_error "The Rust target $wasm_target is not installed. Add it to your toolchain."
    rustup target add "$wasm_target"
  fi
}

require_bundler() {
  require_rust
  require_crate trunk trunk "$trunk_version"
  require_wasm_opt

  # The wasm-bindgen program must have exactly the version of the wasm-bindgen library.
  local bindgen_version
  bindgen_version=$(grep -A1 '^name = "wasm-bindgen"$' Cargo.lock | tail -n 1 | cut -d '"' -f 2)
  [[ $(wasm-bindgen --version 2>/dev/null) == "wasm-bindgen $bindgen_version" ]] ||
    install_crate wasm-bindgen wasm-bindgen-cli "$bindgen_version"
}

require_node() {
  has_version node "$node_version" ||
    exit_with_error "This command needs Node.js $node_version or later on PATH. Install it from https://nodejs.org."
}

# require_node_modules DIRECTORY...
require_node_modules() {
  require_node
  local directory
  for directory; do
    [[ $directory/node_modules/.package-lock.json -nt $directory/package-lock.json ]] || npm --prefix "$directory" ci
  done
}

require_browser() {
  [[ -d "/Applications/Google Chrome.app" ]] || require_system_package chromium chromium google-chrome
  require_system_package chromedriver chromium-driver chromedriver
}
