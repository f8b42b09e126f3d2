-- slurmctld holds records for the database in memory, and loses them if it is killed. So each ending also goes
-- to the history, as a line that catch_up.sql reads. Returns the function that writes one.
local fields = {
  "job_id", "submit_time", "start_time", "end_time", "job_state", "exit_code", "derived_ec", "array_job_id",
  "array_task_id", "het_job_id", "het_job_offset", "user_id", "group_id", "time_limit", "min_cpus", "total_nodes",
  "nodes", "partition", "account", "tres_req_str", "tres_alloc_str", "name", "work_dir",
}

return function(job)
  local line = {}
  for i, field in ipairs(fields) do
    local value = job[field] or ""
    line[i] = type(value) == "number" and string.format("%.0f", value) or value:gsub("[\\\t\n]", "\\%0")
  end
  local file = assert(io.open("@history@", "ab"))
  -- The first newline ends a line that a crash has torn, which is then known by its missing full stop.
  file:write("\n" .. table.concat(line, "\t") .. "\t.\n")
  file:close()
end
