# shellcheck shell=bash
# look-up WHAT NAME MOST_BYTES: the text of a file, or the names that match a wildcard.
[ "$1" != lines_of ] || exec head -c "$3" -- "$2"
compgen -G "$2" | LC_ALL=C sort | while IFS= read -r name; do
  case $1 in
    files) [ ! -d "$name" ] ;;
    folders) [ -d "$name" ] ;;
  esac && printf '%s\n' "$name"
done | head -c "$3"
