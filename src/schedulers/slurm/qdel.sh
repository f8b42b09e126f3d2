#!/bin/bash
# qdel of PBS and of Grid Engine: ids such as 12, 12.head, 12[3].head, 12.3 or "12 -t 1-4", names, all, or -u USER.
jobs=() users=() tasks='' status=0

while (($# > 0)); do
  case $1 in
    -t) tasks=$2 && shift ;;
    -u) IFS=, read -ra users <<<"$2" && shift ;;
    -W | -m | -b) shift ;;
    -f | -p | -a | -x | -j | -W*) ;;
    -*) echo "qdel: there is no option $1" >&2 && exit 2 ;;
    *) IFS=, read -ra more <<<"$1" && jobs+=("${more[@]}") ;;
  esac
  shift
done
if ((${#jobs[@]} + ${#users[@]} == 0)); then
  echo "Usage: qdel JOB... | all | -u USER" >&2
  exit 2
fi
((${#jobs[@]} > 0)) || jobs=(all)

queue=$(squeue --noheader --all --format='%F %u %k %j') || exit 1
for job in "${jobs[@]}"; do
  number='' some=$tasks
  if [[ $job =~ ^([0-9]+)(\[([0-9,:-]*)\]|[._]([0-9:-]+))?(\.[a-zA-Z].*)?$ ]]; then
    number=${BASH_REMATCH[1]} some=${BASH_REMATCH[3]:-${BASH_REMATCH[4]:-$tasks}}
  fi
  # scancel takes no steps.
  if [[ $some =~ ^([0-9]+)-([0-9]+):([0-9]+)$ ]]; then
    some=$(seq -s, "${BASH_REMATCH[1]}" "${BASH_REMATCH[3]}" "${BASH_REMATCH[2]}")
  fi
  found=false
  while read -r id user dialect name; do
    if [ -n "$number" ]; then
      [ "$id" = "$number" ] || continue
    else
      # shellcheck disable=SC2053 # a name may be a wildcard
      [[ -n $id && " ${users[*]:-$USER} " == *" $user "* && (${job,,} == all || $name == $job) ]] || continue
    fi
    found=true
    said=$(scancel -- "$id${some:+_[$some]}" 2>&1)
    if [ -n "$said" ]; then
      echo "qdel: ${said#scancel: error: }" >&2
      status=1
    elif [ "$dialect" = gridengine ]; then
      echo "$USER has deleted job $id"
    fi
  done < <(sort -u <<<"$queue")
  if ! $found && [ "${job,,}" != all ]; then
    echo "qdel: Unknown Job Id $job" >&2
    status=1
  fi
done
exit $status
