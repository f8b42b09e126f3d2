# shellcheck shell=bash disable=SC2034 # part of wrapper.sh
m_shift=@shift@
m_processes=@processes@
m_processes_a_node=@processes_a_node@
m_dialect=@dialect@
m_tickets=@tickets@
m_job=$JOB_ID
m_task=0
[ "$SGE_TASK_ID" = undefined ] || m_task=$((SGE_TASK_ID - m_shift))
m_user=$USER
m_host=$HOSTNAME
m_submit_host=$SGE_O_HOST
m_restarted=$((RESTARTED > 0))

# Grid Engine would read colons, commas and dollar signs in these names as its own.
file_for() {
  local path=${1//%%/$'\1'}
  path=${path//%[Aj]/$m_job} && path=${path//%a/$m_task} && path=${path//%N/$m_host}
  m_file=${path//$'\1'/%}
  mkdir -p "${m_file%/*}/"
}
file_for "$MUSTER_OUTPUT" && exec >>"$m_file" 2>&1 || exit 1
[ -z "$MUSTER_ERROR" ] || { file_for "$MUSTER_ERROR" && exec 2>>"$m_file"; } || exit 1

# Grid Engine waits only for a job to end. How it ended is in the last record of each of its tasks.
for m_condition in $MUSTER_CONDITIONS; do
  IFS=:_ read -r m_until m_other m_other_task <<<"$m_condition"
  [[ $m_until == @(afterok|afternotok) || ($m_until == aftercorr && $m_dialect != gridengine) ]] || continue
  [ "$m_until" != aftercorr ] || m_other_task=$m_task
  { read -r -d '' m_other_shift <"$HOME/$m_tickets/$m_other"; } 2>/dev/null || m_other_shift=0
  [ -z "$m_other_task" ] || m_other_task=$((m_other_task + m_other_shift))
  m_met=afternotok
  awk -F: -v job="$m_other" -v task="$m_other_task" '$6 == job && (task == "" || $36 == task) { bad[$36] = $12 + $13; any = 1 }
    END { for (each in bad) if (bad[each]) exit 1; exit !any }' "$SGE_ROOT/default/common/accounting" && m_met=afterok
  [ "${m_until/corr/ok}" = $m_met ] || fail "this job was not run, because its condition $m_condition was not met"
done

find_hosts() {
  local left=$m_processes count i
  mapfile -t m_hosts < <(cut -d ' ' -f 1 "$PE_HOSTFILE")
  if [ -z "$m_layout" ]; then
    for ((i = ${#m_hosts[@]}; i > 0; i--)); do
      count=$((m_processes_a_node > 0 && m_processes_a_node * i <= left ? m_processes_a_node : (left + i - 1) / i))
      m_layout+=$count, left=$((left - count))
    done
  fi
  m_mpi=("ARC=$SGE_ARCH" "PE_HOSTFILE=$m_host_file" OMPI_MCA_ras=gridengine PRTE_MCA_ras=gridengine)
  [ "$m_dialect" != slurm ] || m_mpi+=("PATH=$SGE_ROOT/for-slurm:$PATH" "SLURM_JOB_NODELIST=$(IFS=, && echo "${m_hosts[*]}")")
}
