#!/bin/sh
# Load-tests the three routes of examples/stress-suite. Further arguments, such as --json, go to `pulumi-fission load`.
set -eu

usage="usage: $0 URL [REQUESTS [CONCURRENCY [OPTION...]]]   (defaults: 900 requests a route, 90 at a time)"
case "${1:-}" in
-h | --help) echo "$usage"; exit 0 ;;
"") echo "$usage" >&2; exit 2 ;;
*://*) url=$1 ;;
*) url=http://$1 ;;
esac
requests=${2:-900}
concurrency=${3:-90}
shift $(($# < 3 ? $# : 3))

command=$(dirname -- "$0")/../.venv/bin/pulumi-fission
[ -x "$command" ] || command=$(command -v pulumi-fission) || {
  echo "pulumi-fission is not installed. Run 'make setup' first." >&2
  exit 127
}

exec "$command" load --requests "$requests" --concurrency "$concurrency" "$@" "$url" /stress/fast /stress/cpu /stress/json
