#!/bin/bash
# qstat and qdel. Each scheduler that runs has its own, and is asked about its own jobs, or all are.
published=@published@
command=@command@
read -ra schedulers <<<@schedulers@
read -ra first_jobs <<<@first_jobs@

if ((${#schedulers[@]} == 0)); then
  echo "$command: this cluster has no scheduler, and so no jobs" >&2
  exit 1
fi
((${#schedulers[@]} > 1)) || exec "$published/${schedulers[0]}/$command" "$@"

# For each word that is a job's id, its scheduler.
words=("$@") keepers=()
for i in "${!words[@]}"; do
  [[ ${words[i]} =~ ^([0-9]{1,9})([._[,].*)?$ && ($i == 0 || ${words[i - 1]} != -[tWmb] || $command == qstat) ]] || continue
  for s in "${!schedulers[@]}"; do ((10#${BASH_REMATCH[1]} < first_jobs[s])) || keepers[i]=$s; done
done

asked=0 failed=0
for s in "${!schedulers[@]}"; do
  [[ ${#keepers[@]} == 0 || " ${keepers[*]} " == *" $s "* ]] || continue
  own=()
  for i in "${!words[@]}"; do [ "${keepers[i]:-$s}" != "$s" ] || own+=("${words[i]}"); done
  asked=$((asked + 1))
  "$published/${schedulers[s]}/$command" "${own[@]}" || failed=$((failed + 1))
done
# A name, or an option, need be known to only one of them.
((failed == 0 || (${#keepers[@]} == 0 && failed < asked)))
