# shellcheck shell=bash disable=SC2034,SC2317 # which functions are called depends on the job
# Gives one job to a scheduler, as whoever runs this, and prints its label.
conditions=()
inherited=''
starts_in=''
output='' error='' begin=''

refuse() {
  echo "$1" >&2
  exit 1
}

# stream VARIABLE PATH NAME_INSIDE SUFFIX, each of the last three a pattern with %j, %A, %a, %N and %%, as in sbatch.
stream() {
  local path=$2$4 folder
  if [[ -n $3 && ($2 == */ || -d ${2//%%/%}) ]]; then path=${2%/}/$3; fi
  folder=${path%/*}
  if [[ $path == ?*/* && ${folder//%%/} != *%* ]]; then
    mkdir -p -- "${folder//%%/%}" 2>/dev/null ||
      refuse "the job's $1 is to go to $folder, which cannot be made here. Name a folder in /home or /shared."
  fi
  printf -v "$1" %s "$path"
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
  begin=$when
}

# inherit_only NAME...: beyond what any login has.
inherit_only() { inherited=" HOME USER LOGNAME SHELL LANG TZ $* "; }

# The scheduler's own part defines `await CONDITION ID`, `await_named CONDITION WILDCARD` and `submit FILE`.
@own@

@steps@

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

# with_variables COMMAND...: not through env, whose arguments every user can read.
with_variables() (
  set -- ${#variables[@]} "${variables[@]}" "$@"
  # shellcheck disable=SC2046 # names have no spaces
  unset -v $(compgen -e) 2>/dev/null
  export "${@:2:$1}" 2>/dev/null
  shift $(($1 + 1))
  exec "$@"
)

submit "$file"
