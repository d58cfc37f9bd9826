#!/bin/sh
# Has an installer's name, and is first on PATH while the image's `build` runs. All that `build` does still happens on
# each edit, such as signing in to a registry. Only its usual install is replaced, by one that can be reused.
set -eu
here="$(dirname "$0")"
PATH="${PATH%%"$here:"*}${PATH#*"$here:"}"
root="$(dirname "$here")"
adapter="$(basename "$here" .bin)"

reuse() { sh "$root/$adapter.reuse.sh" "$@"; }

if [ "$(pwd -P)" = "$(cd "$SRC_PKG" && pwd -P)" ]; then
  case "$*" in
    @USUAL@)
      @INSTEAD@
      exit
      ;;
  esac
fi
exec "$(basename "$0")" "$@"
