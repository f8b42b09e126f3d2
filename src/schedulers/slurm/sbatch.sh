# shellcheck shell=bash disable=SC2154,SC2317 # part of submit.sh
options=(@options@)
either=@either@
overrides=(@overrides@)
arguments=(@arguments@)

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

submit() {
  options+=(${output:+"--output=$output"} ${error:+"--error=$error"} ${begin:+"--begin=$begin"})
  if ((${#conditions[@]} > 0)); then
    options+=("--dependency=$(if $either; then IFS='?'; else IFS=,; fi && echo "${conditions[*]}")")
  fi
  with_variables sbatch --parsable --ignore-pbs "${options[@]}" "${overrides[@]}" "$1" "${arguments[@]}"
}
