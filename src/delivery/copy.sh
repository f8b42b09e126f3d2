# shellcheck shell=bash disable=SC2154 # $from, $to and $job come in the environment
# One transfer, as its user. As with cp, a TO that ends in a slash is a folder to copy into.
set -euo pipefail
export AWS_EC2_METADATA_DISABLED=true
rclone=(rclone --quiet --log-format '' --retries 3 --low-level-retries 4 --contimeout 20s --copy-links)

fail() {
  echo "$1" >&2
  exit 1
}

# Prints a place as rclone takes it. Only a path on the cluster then starts with a slash.
resolved() {
  case $1 in
  s3://*)
    if "${rclone[@]}" listremotes | grep -qx s3:; then
      printf %s "s3:${1#s3://}"
    else
      printf %s ":s3,provider=AWS,no_check_bucket=true,env_auth=$([ -d ~/.aws ] && echo true || echo false):${1#s3://}"
    fi
    ;;
  \~ | \~/*) printf %s "$HOME${1#\~}" ;;
  /*) printf %s "$1" ;;
  *) if [[ ${1%%/*} == *:* ]]; then printf %s "$1"; else printf %s "$PWD/$1"; fi ;;
  esac
}

from=$(resolved "$from") to=$(resolved "$to")
name=${from##*[/:]} filter=() verb=copyto
if [[ $from == http://* || $from == https://* ]]; then
  name=${from%%[?#]*} verb=copyurl
  name=${name##*/}
  [ -n "$name" ] || name=index.html
elif [[ $name == *[*?]* ]]; then
  filter=(--include "/$name" --include "/$name/**") from=${from%"$name"} name=''
elif [ "$name" = . ]; then
  name=''
fi
if [[ $to == */ || $to == *: || ($to == /* && -d $to) ]]; then
  [[ $to == *[/:] ]] || to+=/
  to+=$name
fi

# To rclone, a key that a bucket lacks is an empty folder, which it copies without complaint.
if [ $verb = copyto ]; then
  [[ $from != /* || -e $from ]] || fail "there is no such file or folder"
  [[ $from == /* && ${#filter[@]} = 0 ]] || found=$("${rclone[@]}" lsf "${filter[@]}" -- "$from")
  [ -n "${found-something}" ] || fail "there is nothing of that name"
fi

if [[ $to != /* ]]; then
  "${rclone[@]}" $verb "${filter[@]}" -- "$from" "$to"
elif [[ $from == /* && ${#filter[@]} = 0 ]]; then
  [ ! -d "$from" ] || from+=/
  rsync -rlt --executability --chmod=Du+w --copy-unsafe-links --mkpath -- "$from" "$to" 2>&1 | { grep -v '^rsync error' >&2 || true; }
else
  # rclone writes in place, and would leave half a file where a whole one was.
  mkdir -p "${to%/*}/"
  rm -rf "${to%/*}/.muster-partial-$job".*
  partial=${to%/*}/.muster-partial-$job.$$
  trap 'rm -rf "$partial"' EXIT
  [ $verb = copyurl ] || [ ! -d "$to" ] || filter+=(--compare-dest "$to")
  "${rclone[@]}" $verb "${filter[@]}" -- "$from" "$partial/copy"
  [ ! -e "$partial/copy" ] || cp --recursive --link --no-target-directory --remove-destination -- "$partial/copy" "$to"
fi
