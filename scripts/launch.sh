#!/bin/sh
# Behind every npm script: gets what the task lacks, then becomes the task. It prints only to stderr.
# usage: launch.sh TASK [ARGUMENT...]
set -eu

root=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd -P)
tools=$root/.tools
task=$1
shift

say() { printf 'sluice: %s\n' "$*" >&2; }
has() { command -v "$1" >/dev/null; }

# fetch NAME SPEC: has conda-forge's SPEC in $tools/NAME. Fails only where there is no micromamba to get it with.
fetch() {
  [ ! -e "$tools/$1/.complete" ] || return 0
  has micromamba || return 1
  say "Installing $2 from conda-forge into $tools/$1"
  rm -rf "${tools:?}/$1"
  micromamba create --yes --quiet --prefix "$tools/$1" --override-channels -c conda-forge "$2" >&2 </dev/null || {
    say "micromamba could not install $2."
    exit 1
  }
  : >"$tools/$1/.complete"
}

# missing WHAT HOW
missing() {
  say "$1 is needed. $2 Or install micromamba, and this command gets it from conda-forge."
  exit 1
}

need_node() {
  node=$(command -v node) && version=$("$node" --version) || version=none
  case $version in
    v22.19.* | v22.[2-9][0-9].* | v2[3-9].* | v[3-9][0-9].*) ;;
    *)
      fetch node nodejs=24 || missing "Node 22.19 or later (found: $version)" 'Install it from https://nodejs.org.'
      node=$tools/node/bin/node
      ;;
  esac
}

# need PROGRAM PACKAGE. It goes last on the PATH, so that what its package brings along hides nothing.
need() {
  has "$1" || { fetch "$2" "$2" && PATH=$PATH:$tools/$2/bin; }
}

need_sandbox() { [ "$(uname)" != Linux ] || need bwrap bubblewrap; }

# need_packages FOLDER WITNESS [NPM_FLAG...]: installs unless WITNESS is there and the lock file has not changed since.
need_packages() {
  folder=$1 witness=$2
  shift 2
  installed=$folder/node_modules/.package-lock.json
  if [ -e "$installed" ] && [ -e "$folder/node_modules/$witness" ] &&
    [ -z "$(find "$folder/package-lock.json" -newer "$installed")" ]; then return; fi
  say "Installing the npm packages of $folder"
  [ -e "$folder/node_modules" ] && verb=install || verb=ci
  PATH=${node%/*}:$PATH npm "$verb" --prefix "$folder" --no-save --include=dev --include=optional \
    --no-audit --no-fund --loglevel=error "$@" >&2 </dev/null
}

need_toolchain() {
  need_node
  # An `npm install` on an old Node leaves wrangler out.
  need_packages "$root" wrangler --ignore-scripts
}

develop() {
  need_toolchain
  [ "$node" = "$(command -v node)" ] || PATH=${node%/*}:$PATH
  PATH=$root/node_modules/.bin:$PATH
  cd "$root"
}

build() { "$node" "$root/scripts/build.js"; }

need_test_tools() {
  need_sandbox || missing bubblewrap 'Run: sudo apt-get install bubblewrap.'
  need gitea gitea || missing Gitea 'Put the binary from https://about.gitea.com on the PATH (macOS: brew install gitea).'
  need git-lfs git-lfs || missing 'Git LFS' 'Run: sudo apt-get install git-lfs.'
  need python3 python || missing Python 'Run: sudo apt-get install python3.'
  need_packages "$root/test/vendors" .bin/claude
}

become() { exec "$node" --import "$root/scripts/one-interrupt.js" "$@"; }

case $task in
  sluice)
    need_toolchain
    # Not every command needs it, and those that do say how to install it.
    need_sandbox || true
    build
    # Agents get the user's own PATH, without this checkout's tools.
    PATH=${PATH#"$root/node_modules/.bin:"}
    cd "${INIT_CWD:-.}"
    become "$root/bin/sluice.js" "$@"
    ;;
  relaunch)
    # An installed package's folder may be read-only.
    tools=${XDG_DATA_HOME:-$HOME/.local/share}/sluice/tools
    need_node
    become "$root/bin/sluice.js" "$@"
    ;;
  demo)
    develop
    need_sandbox || true
    build
    become test/demo/main.ts "$@"
    ;;
  bench)
    develop
    need_test_tools
    build
    become test/bench/main.ts "$@"
    ;;
  test)
    develop
    need_test_tools
    build
    exec vitest run "$@"
    ;;
  tool)
    develop
    exec "$@"
    ;;
  prepare)
    # Packing and installing call this, on any Node. A global install from git has no build tools yet.
    cd "$root"
    [ -e node_modules/esbuild ] || npm_config_global=false npm ci --include=dev --ignore-scripts --no-audit >&2
    exec node scripts/build.js
    ;;
  *)
    say "There is no task $task."
    exit 2
    ;;
esac
