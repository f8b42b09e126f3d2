#!/bin/sh
# Grid Engine's own command of this name.
SGE_ROOT=@root@ exec @programs@/"${0##*/}" "$@"
