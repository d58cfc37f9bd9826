# Runs on Fission's builder: installs something once, and gives later builds a copy from the builder's disk.
#
#   sh reuse.sh WHAT KEY FOLDER COMMAND PATH...
#
# COMMAND is a shell line that makes the PATHs, which start from FOLDER. KEY is a digest of the files that it reads,
# or empty if it may read any. A copy is one tar file, which gets its name only when it is whole, and has its checksum
# in that name. A disk that is full, read-only or emptied costs only the reuse.
#
# If COMMAND finds that its result must not be kept, it writes the reason to the file that $NOT_KEPT names.
set -u
what=$1 key=$2 folder=$3 install=$4
shift 4

store="${FISSION_DEPENDENCIES_DIR:-${TMPDIR:-/tmp}}/fission-dependencies"
most_mib="${FISSION_DEPENDENCIES_MIB:-512}"
most_copies=40
longest_wait=600

# What an install depends on beside the project: the pod, its image, its variables and the installers' settings.
describe_builder() {
  uname -nm
  for program in build python3 node ruby php go; do ls -lLn "$(command -v "$program")"; done
  env | grep -Ev '^(SRC_PKG|DEPLOY_PKG|PATH|PWD|OLDPWD|SHLVL|_|FISSION_DEPENDENCIES_MIB)=' | sort
  home="${HOME:-/root}"
  config="${XDG_CONFIG_HOME:-$home/.config}"
  cksum /etc/os-release /etc/pip.conf /etc/xdg/pip/pip.conf /usr/local/pip.conf "$home/.pip/pip.conf" \
    "$config/pip/pip.conf" "${PIP_CONFIG_FILE:-}" ${PIP_CONSTRAINT:-} ${PIP_REQUIREMENT:-} \
    /etc/uv/uv.toml "$config/uv/uv.toml" "${UV_CONFIG_FILE:-}" "$config/pypoetry/config.toml" \
    /usr/local/etc/npmrc "$home/.npmrc" "${NPM_CONFIG_USERCONFIG:-}" "${npm_config_userconfig:-}" \
    "${NPM_CONFIG_GLOBALCONFIG:-}" "${npm_config_globalconfig:-}" "$home/.yarnrc" "$home/.yarnrc.yml" "$config/pnpm/rc" \
    "$home/.bundle/config" "$home/.gemrc" \
    "${COMPOSER_HOME:-$home/.composer}/config.json" "$config/composer/config.json" "$config/go/env"
  # Without the lines that the Ruby image's `build` adds on its first run.
  grep -Ev '^(---|BUNDLE_DEPLOYMENT:)' "${BUNDLE_APP_CONFIG:-}/config"
}

checksum() { cksum | tr ' ' -; }

restore() {
  for copy in "$store/$name".*.tar; do
    [ -f "$copy" ] || continue
    # Unpacked aside, so that a failure leaves the project's own files as they were.
    if [ "$copy" = "$store/$name.$(checksum <"$copy").tar" ] && mkdir "$aside" && tar -xf "$copy" -C "$aside"; then
      for path; do
        [ -e "$aside/$path" ] || [ -L "$aside/$path" ] || continue
        rm -rf "${folder:?}/$path" && mkdir -p "$(dirname "$folder/$path")" && mv "$aside/$path" "$folder/$path" ||
          { echo "Could not put $path in its place." && exit 1; }
      done
      rm -rf "$aside"
      touch -c "$copy"
      return 0
    fi
    rm -rf "$aside" "$copy"
  done
  return 1
}

# Makes room for a copy of this many KiB, by deleting those that were used longest ago.
make_room() {
  used=$1 count=1
  ls -t "$store" | grep '\.tar$' | while read -r copy; do
    used=$((used + $(wc -c <"$store/$copy") / 1024)) count=$((count + 1))
    if [ "$used" -gt $((most_mib * 1024)) ] || [ "$count" -gt "$most_copies" ]; then rm -f "$store/$copy"; fi
  done
}

# Says why, if it keeps nothing.
keep() (
  cd "$folder" && mkdir "$aside" || { echo "the disk cannot be written"; exit; }
  for path; do
    shift
    if [ -e "$path" ] || [ -L "$path" ]; then set -- "$@" "./$path"; fi
  done
  set -- "$@" "./${aside##*/}" # tar refuses to pack nothing
  kib=$(($(tar -cf - "$@" | wc -c) / 1024 + 1))
  [ "$kib" -le $((most_mib * 1024)) ] || { echo "it is over FISSION_DEPENDENCIES_MIB, which is $most_mib"; exit; }
  # With one writer at a time the limit holds, and any other unfinished file is a killed build's.
  wait_for 8
  rm -f "$store"/*.part
  find "$store" -name '*.lock' -mmin +60 -exec rm -f {} +
  make_room "$kib"
  part="$store/$name.$$.part"
  if tar -cf "$part" "$@" && mv "$part" "$store/$name.$(checksum <"$part").tar"; then exit; fi
  rm -f "$part"
  echo "$store is full, or was removed"
)

# Takes the lock on a descriptor. The kernel frees the lock of a build that is killed. BusyBox's flock has no time limit.
wait_for() {
  deadline=$(($(date +%s) + longest_wait))
  while flock -n "$1"; [ $? -eq 1 ] && [ "$(date +%s)" -lt "$deadline" ]; do sleep 0.2; done
}

install_only() {
  echo "Getting $what afresh, with no copy for later builds: $1."
  NOT_KEPT=/dev/null exec sh -ec "$install"
}

case "$most_mib" in
  0) install_only "FISSION_DEPENDENCIES_MIB is 0" ;;
  0* | *[!0-9]* | ??????????*) echo "FISSION_DEPENDENCIES_MIB must be a number of MiB, such as 512, and is $most_mib." && exit 1 ;;
esac
[ -n "$key" ] || install_only "the install may read any of the project's files"
{ command -v tar && command -v cksum; } >/dev/null || install_only "the builder's image lacks tar or cksum"

name="@SCOPE@-$key-$({ echo "$what" "$@" && describe_builder; } 2>/dev/null | checksum)"
aside="$(cd "$folder" && pwd)/.reuse.$$"
if ! restore "$@" 2>/dev/null; then
  (umask 077 && mkdir -p "$store" && : >>"$store/$name.lock") 2>/dev/null || install_only "$store cannot be written"
  # Builds that need the same thing at the same moment wait here for the first.
  command exec 9>>"$store/$name.lock" && wait_for 9 2>/dev/null
  trap 'rm -rf "$aside" "$aside.why" "$store/$name.lock" 2>/dev/null' EXIT
  if ! restore "$@" 2>/dev/null; then
    echo "Getting $what afresh."
    NOT_KEPT="$aside.why" sh -ec "$install" 9>&- || exit
    why="$({ cat "$aside.why" || keep "$@" 8<"$store" || echo "$store was removed"; } 2>/dev/null)"
    [ -z "$why" ] || echo "No copy of $what is kept for later builds: $why."
    exit 0
  fi
fi
echo "Reused $what from an earlier build."
