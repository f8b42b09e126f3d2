#!/bin/bash
# qsub of PBS and of Grid Engine. The controller reads the options and the script, and this submits as its caller.
# Fields end with a NUL. A request is "words" or "script", how many words follow, those, and the script's bytes.
# An answer is one of:  refuse MESSAGE  |  read FILE  |  submit NOTES BASH ANNOUNCE BEFORE_ID AFTER_ID
port=@port@
most_bytes=@most_bytes@

fail() {
  echo "qsub: $1" >&2
  exit "${2:-1}"
}

# ask: sends $request, and sets $answer.
ask() {
  local line deadline=$((SECONDS + 30))
  until { exec 3<>"/dev/tcp/head/$port"; } 2>/dev/null; do
    ((SECONDS < deadline)) || fail "the cluster's controller does not answer. Try again in a minute."
    sleep 0.2
  done
  printf 'POST / HTTP/1.1\r\nHost: head\r\nContent-Length: %s\r\n\r\n' "$(stat -c %s "$request")" >&3
  cat "$request" >&3
  while read -r -t 60 line <&3 && [ "$line" != $'\r' ]; do :; done
  mapfile -d '' answer < <(timeout 60 cat <&3)
  exec 3<&-
}

if [[ $1 == -help || $1 == --help ]]; then
  echo "Usage: qsub [OPTION...] [SCRIPT [ARGUMENT...]], with the options of Torque, PBS Pro or Grid Engine."
  exit 0
fi

request=$(mktemp /tmp/qsub-XXXXXXXX) || exit 1
trap 'rm -f "$request"' EXIT
printf '%s\0' words $# "$@" >"$request"
ask
if [ "${answer[0]}" = read ]; then
  printf '%s\0' script $# "$@" >"$request"
  head -c "$most_bytes" -- "${answer[1]}" >>"$request" 2>/dev/null || fail "the script ${answer[1]} cannot be read" 2
  ask
fi
[ "${answer[0]}" != refuse ] || fail "${answer[1]}" 2
[[ ${answer[0]} == submit && ${#answer[@]} == 6 ]] || fail "the controller's answer was cut short. Try again."

printf %s "${answer[1]}" >&2
eval "${answer[2]}" </dev/null | {
  read -r id && [ -n "${answer[3]}" ] && printf %s "${answer[4]}$id${answer[5]}"
  cat
}
exit "${PIPESTATUS[0]}"
