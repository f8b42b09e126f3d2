# shellcheck shell=bash disable=SC2154,SC2317 # part of submit.sh
options=(@options@)
root=@root@
programs=@programs@
tickets=$HOME/@tickets@
dialect=@dialect@
waits=@waits@
# What ticket.h describes, up to the parts that are known only here.
ticket=(@ticket@)
export SGE_ROOT=$root SGE_CELL=default

[ ! -s "$root/barred/$(id -un)" ] || refuse "$(<"$root/barred/$(id -un)")"

await() { conditions+=("$1:$2"); }

await_named() {
  local id name before=${#conditions[@]}
  while read -r id name; do
    # shellcheck disable=SC2053 # it is a wildcard
    [[ $name != $2 ]] || conditions+=("$1:$id")
  done < <("$programs/qstat" -r | awk '$1 ~ /^[0-9]+$/ { id = $1 } /^ +Full jobname:/ { print id, $3 }' | sort -u)
  ((${#conditions[@]} == before)) || return 0
  [[ $1 == afterany || $1 == aftercorr ]] || refuse "the job's dependency names $2, and no job of yours in the queue is called that"
  echo "No job called $2 is in the queue, so this one does not wait for it." >&2
}

# The status of the first of its tasks that failed. One that was cancelled gets its record from the controller.
outcome() {
  while "$programs/qstat" -j "$1" >/dev/null 2>&1 || ! "$programs/qstat" >/dev/null 2>&1; do sleep 1; done
  awk -F: -v job="$1" '$6 == job { status[$36] = $13 ? $13 : $12 > 0; any = 1 }
    END { for (each in status) if (status[each]) exit status[each]; exit !any }' "$root/default/common/accounting"
}

submit() {
  local condition id whole='' by_task='' start=0
  for condition in "${conditions[@]}"; do
    id=${condition#*:} && id=${id%%_*}
    [[ -e $tickets/$id ]] || "$programs/qstat" -j "$id" >/dev/null 2>&1 ||
      refuse "the job's dependency is on job $id, of which Grid Engine has no record"
    if [[ $condition == aftercorr:* ]]; then by_task+=,$id; else whole+=,$id; fi
  done
  [ -z "$whole" ] || options+=(-hold_jid "${whole#,}")
  [ -z "$by_task" ] || options+=(-hold_jid_ad "${by_task#,}")
  if [ -n "$begin" ]; then
    start=$(date -d "$begin" +%s)
    [[ $begin == *T* ]] || ((start >= EPOCHSECONDS)) || start=$(date -d "$begin tomorrow" +%s)
    options+=(-a "$(date -d "@$start" +%Y%m%d%H%M.%S)")
  fi
  [[ $output == /* ]] || output=${PWD//%/%%}/$output
  [[ -z $error || $error == /* ]] || error=${PWD//%/%%}/$error
  variables+=("SGE_ROOT=$root" SGE_CELL=default "MUSTER_OUTPUT=$output" "MUSTER_ERROR=$error"
    "MUSTER_CONDITIONS=${conditions[*]}" "MUSTER_DIALECT=$dialect")
  mkdir -p "$tickets" || exit 1
  id=$(with_variables "$programs/qsub" -clear -terse -C '' -V -cwd -o /dev/null -j y -w n "${options[@]}" "$1" 2>&1)
  [[ ${id##*$'\n'} =~ ^[0-9]+ ]] || refuse "Grid Engine refused the job: ${id%%$'\n'Exiting.}"
  id=${BASH_REMATCH[0]}
  printf '%s\0' "${ticket[@]}" "${starts_in:-$PWD}" "$output" "$error" "$start" "$whole$by_task" >"$tickets/$id"
  echo "$id"
  ! $waits || outcome "$id"
}
