-- Reads lines of the history from standard input, and adds to slurmdbd's table the endings that it lacks.
SET sql_mode = '', @none = 4294967294;
CREATE TEMPORARY TABLE ended (
  job BIGINT, submitted BIGINT, started BIGINT, ended BIGINT, job_state BIGINT, status BIGINT, worst_step BIGINT,
  array_job BIGINT, array_task BIGINT, het_job BIGINT, het_offset BIGINT, uid BIGINT, gid BIGINT, minutes BIGINT,
  cpus BIGINT, node_count BIGINT, nodes TEXT, part TEXT, account TEXT, asked TEXT, given TEXT, name TEXT,
  folder TEXT, whole CHAR(1)
);
LOAD DATA LOCAL INFILE '/dev/stdin' INTO TABLE ended CHARACTER SET binary;

-- In job_state, 0xff is the state itself, 0x400 means requeued, and 0x2000 that it goes on with fewer nodes.
INSERT INTO muster_job_table (
  id_job, time_submit, time_eligible, time_start, time_end, state, exit_code, derived_ec, id_array_job,
  id_array_task, het_job_id, het_job_offset, id_user, id_group, timelimit, cpus_req, nodes_alloc, nodelist,
  `partition`, account, tres_req, tres_alloc, job_name, work_dir)
SELECT job, submitted, submitted, started, ended, IF(job_state & 0x400, 1024, job_state & 0xff), status, worst_step,
  array_job, IF(array_job, array_task, @none), het_job, IF(het_job, het_offset, @none), uid, gid, minutes,
  cpus, node_count, IF(nodes = '', 'None assigned', nodes), part, NULLIF(ended.account, ''), asked, given, name, folder
FROM ended LEFT JOIN muster_job_table known ON known.id_job = job AND known.time_submit = submitted
WHERE whole = '.' AND NOT job_state & 0x2000 AND (known.id_job IS NULL OR known.time_end = 0 OR known.id_user <> uid)
ON DUPLICATE KEY UPDATE
  time_eligible = IF(muster_job_table.time_eligible, muster_job_table.time_eligible, VALUES(time_eligible)),
  time_start = VALUES(time_start), time_end = VALUES(time_end), state = VALUES(state),
  exit_code = VALUES(exit_code), derived_ec = VALUES(derived_ec), id_array_job = VALUES(id_array_job),
  id_array_task = VALUES(id_array_task), het_job_id = VALUES(het_job_id), het_job_offset = VALUES(het_job_offset),
  id_user = VALUES(id_user), id_group = VALUES(id_group), timelimit = VALUES(timelimit), cpus_req = VALUES(cpus_req),
  nodes_alloc = VALUES(nodes_alloc), nodelist = VALUES(nodelist), `partition` = VALUES(`partition`),
  account = VALUES(account), tres_req = VALUES(tres_req), tres_alloc = VALUES(tres_alloc),
  job_name = VALUES(job_name), work_dir = VALUES(work_dir),
  array_task_str = IF(VALUES(id_array_task) = @none, muster_job_table.array_task_str, NULL);

-- Job 0 says that the queue was dropped, when, and when it was last saved. What it held is CANCELLED, which is 4.
UPDATE muster_job_table JOIN ended ON job = 0 AND submitted > 0 AND time_submit < submitted
SET state = 4, time_end = GREATEST(started, time_submit, time_start) WHERE time_end = 0;
