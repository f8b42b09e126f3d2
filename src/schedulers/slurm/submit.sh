# shellcheck shell=bash disable=SC2317 # which functions are called depends on the job
# Gives one job to sbatch, as whoever runs this, and prints its label.
options=(@options@)
either=@either@
overrides=(@overrides@)
arguments=(@arguments@)
conditions=()
inherited=''
starts_in=''

refuse() {
  echo "$1" >&2
  exit 1
}

# stream OPTION PATH NAME_INSIDE SUFFIX, each of the last three a pattern of sbatch's.
stream() {
  local path=$2$4 folder
  if [[ -n $3 && ($2 == */ || -d ${2//%%/%}) ]]; then path=${2%/}/$3; fi
  folder=${path%/*}
  if [[ $path == ?*/* && ${folder//%%/} != *%* ]]; then
    mkdir -p -- "${folder//%%/%}" 2>/dev/null ||
      refuse "the job's $1 is to go to $folder, which cannot be made here. Name a folder in /home or /shared."
  fi
  options+=("--$1=$path")
}

# begin_at YEAR MONTH DAY TIME, with 0 for what was left out.
begin_at() {
  local year=$1 month=$2 day=$3 when=$4
  if ((day > 0)); then
    ((year > 0)) || year=$(date +%Y)
    ((month > 0)) || month=$(date +%-m)
    if (($2 == 0 && day < $(date +%-d))); then
      year=$((year + month / 12)) month=$((month % 12 + 1))
    fi
    when=$(date -d "$year-$month-$day $4" +%FT%T 2>/dev/null) || refuse "the job's start is on a day that does not exist"
  fi
  options+=("--begin=$when")
}

# await CONDITION ID. Slurm takes a condition on a job that it has forgotten as met, so the records are asked.
await() {
  local states met=afternotok
  conditions+=("$1:$2")
  [[ $1 == afterok || $1 == afternotok ]] && ! squeue --states=all --jobs="$2" >/dev/null 2>&1 || return 0
  states=$(sacct --noheader --allocations --parsable2 --format=State --jobs="$2" | sort -u)
  [ -n "$states" ] || refuse "the job's dependency is on job $2, of which this cluster has no record"
  [ "$states" != COMPLETED ] || met=afterok
  [ "$1" = $met ] || refuse "the job's dependency can never be met, since job $2 has ended as ${states//$'\n'/, }"
}

# await_named CONDITION WILDCARD. Slurm lists a job until five minutes after its end.
await_named() {
  local listing id name before=${#conditions[@]}
  listing=$(squeue --noheader --me --states=all --format='%F %j') || exit 1
  while read -r id name; do
    # shellcheck disable=SC2053 # it is a wildcard
    [[ -z $id || $name != $2 ]] || conditions+=("$1:$id")
  done < <(sort -u <<<"$listing")
  ((${#conditions[@]} == before)) || return 0
  [[ $1 == afterany || $1 == aftercorr ]] || refuse "the job's dependency names $2, and no job of yours in the queue is called that"
  echo "No job called $2 is in the queue, so this one does not wait for it." >&2
}

# inherit_only NAME...: beyond what any login has.
inherit_only() { inherited=" HOME USER LOGNAME SHELL LANG TZ $* "; }

@steps@
if ((${#conditions[@]} > 0)); then
  options+=("--dependency=$(if $either; then IFS='?'; else IFS=,; fi && echo "${conditions[*]}")")
fi

file=$(mktemp /tmp/submit-XXXXXXXX) || exit 1
trap 'rm -f "$file"' EXIT
{
  cat >"$file" @script@
} || exit 1

# The caller's variables as they were before any of this script's hid them. Inside a job, Slurm's describe that
# job, and would pass for the new one's.
variables=(PATH=/usr/local/bin:/usr/bin:/bin "MUSTER_SUBMIT_PATH=$PATH" "MUSTER_STARTS_IN=$starts_in")
while IFS= read -r -d '' variable; do
  [[ $variable =~ ^([a-zA-Z_][a-zA-Z_0-9]*)= && $variable != SLURM_* && $variable != SBATCH_* && $variable != MUSTER_SUBMIT_PATH=* &&
    $variable != MUSTER_STARTS_IN=* ]] || continue
  [[ -n $inherited && $inherited != *" ${BASH_REMATCH[1]} "* ]] || variables+=("$variable")
done </proc/$$/environ

# Not through env, whose arguments every user can read.
(
  set -- ${#variables[@]} "${variables[@]}" sbatch --parsable --ignore-pbs "${options[@]}" "${overrides[@]}" "$file" "${arguments[@]}"
  # shellcheck disable=SC2046 # names have no spaces
  unset -v $(compgen -e) 2>/dev/null
  export "${@:2:$1}" 2>/dev/null
  shift $(($1 + 1))
  exec "$@"
)
