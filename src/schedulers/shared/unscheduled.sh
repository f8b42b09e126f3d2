# shellcheck shell=bash disable=SC2154 # follows enrol.sh
scheduler_connect() { :; }

scheduler_work() {
  until { : </dev/tcp/127.0.0.1/22; } 2>/dev/null; do
    kill -0 "$sshd" 2>/dev/null || fail "sshd did not start"
    sleep 0.01
  done
  ask /ready "$nonce" || exit 1
  wait "$sshd"
  fail "sshd ended with status $?"
}
