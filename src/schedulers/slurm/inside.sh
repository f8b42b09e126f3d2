# shellcheck shell=bash disable=SC2034 # part of wrapper.sh
m_job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}
m_task=${SLURM_ARRAY_TASK_ID:-0}
m_user=$SLURM_JOB_USER
m_host=$SLURMD_NODENAME
m_submit_host=$SLURM_SUBMIT_HOST
m_restarted=$((SLURM_RESTART_COUNT > 0))

find_hosts() {
  m_hosts=("$m_host")
  ((SLURM_JOB_NUM_NODES == 1)) || mapfile -t m_hosts < <(scontrol show hostnames)
  m_layout=${m_layout:-$SLURM_TASKS_PER_NODE}
  # With another scheduler's variables set, Open MPI must still ask Slurm for its nodes.
  m_mpi=(OMPI_MCA_ras=slurm PRTE_MCA_ras=slurm "SLURM_TASKS_PER_NODE=$m_layout")
}
