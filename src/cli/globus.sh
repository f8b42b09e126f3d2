#!/bin/bash
# `muster globus`, on the login node: Globus Connect Personal, which makes only outward connections.
set -euo pipefail
stop=@stop@
folders=@folders@
home=$HOME/.muster/globus
program=$home/globusconnectpersonal

fail() {
  echo "$1" >&2
  exit 1
}

is_connected() { "$program" -status 2>/dev/null | grep -qE 'Globus Online: +connected'; }

if [ "$stop" = true ]; then
  [ ! -x "$program" ] || "$program" -stop >&2 || true
  exit 0
fi

if [ ! -x "$program" ]; then
  archive=linux/stable/globusconnectpersonal-latest.tgz
  [ "$HOSTTYPE" = x86_64 ] || archive=linux_$HOSTTYPE/stable/globusconnectpersonal-$HOSTTYPE-latest.tgz
  rm -rf "$home" "$home.new"
  mkdir -p "$home.new"
  curl --fail --silent --show-error --location --retry 3 "https://downloads.globus.org/globus-connect-personal/$archive" |
    tar --extract --gzip --strip-components=1 --directory "$home.new" 2>/dev/null ||
    fail "Globus Connect Personal cannot be downloaded. Does the cluster file say 'internet: false'?"
  mv "$home.new" "$home"
fi

if [ ! -e ~/.globusonline/lta/client-id.txt ]; then
  [ -t 0 ] || fail "The first time, Globus asks you to sign in. Run this in a terminal."
  "$program" -setup --no-gui >&2
fi

is_connected || setsid --fork "$program" -start -restrict-paths "rw~/,$folders" </dev/null &>"$home/log"
for _ in {1..30}; do
  ! is_connected || exit 0
  sleep 1
done
fail "Globus has not connected: $(tail -n 3 "$home/log")"
