# shellcheck shell=bash disable=SC2154 # follows machine.sh
storage=@storage@

# Leaves a loop behind that runs mounts.sh whenever that is new, and again while it fails.
keep_mounts() {
  mkdir -p /run/mounts
  while :; do
    if [ "$storage/mounts.sh" -nt /run/mounts/done ]; then
      cmp -s "$storage/mounts.sh" /run/mounts/tried || rm -f /run/mounts/problem
      cp -p "$storage/mounts.sh" /run/mounts/tried
      if bash /run/mounts/tried; then cp -p /run/mounts/tried /run/mounts/done; else sleep 5; fi
    fi
    read -r -t 0.2 || true
  done <> <(:) &
}

# On the head, where what is published is from before the pause.
start_mounting() {
  [ ! -e /run/mounts ] || return 0
  rm -f "$storage/mounts.sh"
  keep_mounts
}
