#!/bin/sh
# MailProg, called as: -s SUBJECT RECIPIENT. The controller sends what is left here.
state=@state@
file=$state/mail/$(date +%s%N)-$$
printf '%s\0%s\0%s' "${SLURM_JOB_ID:-}" "$2" "$3" >"$file.new" && mv "$file.new" "$file"
