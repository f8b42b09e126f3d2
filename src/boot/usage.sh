# shellcheck shell=bash
# Prints this machine's Reading, with commas between its numbers.
reading() {
  local user nice system idle waiting interrupts soft stolen busy name kilobytes memory available blocks free size
  read -r _ user nice system idle waiting interrupts soft stolen _ </proc/stat
  while read -r name kilobytes _; do
    [ "$name" != MemTotal: ] || memory=$((kilobytes * 1024))
    [ "$name" != MemAvailable: ] || available=$((kilobytes * 1024))
  done </proc/meminfo
  read -r blocks free size < <(stat --file-system --format='%b %a %S' /tmp)
  busy=$((user + nice + system + interrupts + soft))
  echo "$busy,$((busy + idle + waiting + stolen)),$((memory - available)),$memory,$(((blocks - free) * size)),$((blocks * size))"
}
