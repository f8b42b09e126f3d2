# shellcheck shell=bash
scheduler_connect() { :; }
scheduler_work() { serve_logins; }
