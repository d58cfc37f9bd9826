# Runs on Fission's builder, in the source folder, around the image's own `build`.
set -eu
exec 2>&1 # the builder reads stderr only once stdout ends, so a full stderr would block for ever

adapter="$(basename "$0" .sh)"
cd "$SRC_PKG"

# Copies of files that the tools could not read as they were sent.
overlay="$adapter.overlay"
if [ -d "$overlay" ]; then
  cp -Rf "$overlay/." .
  rm -rf "$overlay"
fi

reuse() { sh "$SRC_PKG/$adapter.reuse.sh" "$@"; }

# The image's `build`, which finds installer.sh in place of the installer that is named here.
build_without() {
  if command -v "$1" >/dev/null && chmod +x "$adapter.bin/$1"; then
    PATH="$(pwd -P)/$adapter.bin:$PATH" build
  else
    build
  fi
}

@STEPS@

# Fission refuses an archive with a link in it.
if [ -d "$DEPLOY_PKG" ] && [ -n "$(find "$DEPLOY_PKG" -type l | head -n 1)" ]; then
  find "$DEPLOY_PKG" -type l \( -path '*/node_modules/.bin/*' -o ! -exec test -e {} \; \) -exec rm -f {} +
  cp -RL "$DEPLOY_PKG" "$DEPLOY_PKG.copy"
  rm -rf "$DEPLOY_PKG"
  mv "$DEPLOY_PKG.copy" "$DEPLOY_PKG"
fi
