# Runs on Fission's builder, in the source folder, around the image's own `build`.
set -eu
exec 2>&1 # the builder reads stderr only once stdout ends, so a full stderr would block for ever

language=@LANGUAGE@
cd "$SRC_PKG"

# Copies of files that the tools could not read as they were sent.
overlay="$(basename "$0" .sh).overlay"
if [ -d "$overlay" ]; then
  cp -Rf "$overlay/." .
  rm -rf "$overlay"
fi

case $language in
  go) if [ -f go.mod ] && [ ! -d vendor ]; then go mod tidy; fi ;; # `build` fails without go.sum
  ruby) bundle lock ;; # `build` installs nothing without a lock, and needs this platform in it
esac

build

# Fission refuses an archive with a link in it.
if [ -d "$DEPLOY_PKG" ] && [ -n "$(find "$DEPLOY_PKG" -type l | head -n 1)" ]; then
  find "$DEPLOY_PKG" -type l \( -path '*/node_modules/.bin/*' -o ! -exec test -e {} \; \) -exec rm -f {} +
  cp -RL "$DEPLOY_PKG" "$DEPLOY_PKG.copy"
  rm -rf "$DEPLOY_PKG"
  mv "$DEPLOY_PKG.copy" "$DEPLOY_PKG"
fi
