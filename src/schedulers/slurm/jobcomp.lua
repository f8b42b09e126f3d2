-- Appends a record for each attempt at a job that ends, so that none is missed while the controller is away.
-- Each field is a NUL, which no job's text can hold, then a letter, then the value. A full stop ends the record.
local fields = {
  { "J", "job_id" }, { "A", "array_job_id" }, { "a", "array_task_id" }, { "n", "name" }, { "u", "user_id" },
  { "s", "job_state" }, { "x", "exit_code" }, { "N", "nodes" }, { "S", "submit_time" }, { "B", "start_time" },
  { "E", "end_time" }, { "l", "time_limit" }, { "t", "tres_fmt_alloc_str" }, { "o", "std_out" },
  { "w", "work_dir" }, { "r", "restart_cnt" }, { "e", "std_err" }, { "c", "admin_comment" },
}

local add_to_history = dofile("@config@/history.lua")

function slurm_jobcomp_log_record(job)
  local record = {}
  for _, field in ipairs(fields) do
    record[#record + 1] = "\0" .. field[1] .. tostring(job[field[2]] or "")
  end
  local file = assert(io.open("@endings@", "ab"))
  file:write(table.concat(record), "\0.")
  file:close()
  add_to_history(job)
  return slurm.SUCCESS
end
