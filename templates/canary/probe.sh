#!/bin/bash
# Runs in place of glidein_startup.sh in a trial job, and says what it finds on its node.
#
#   -launch FILE   start that launcher, as a multi-glidein parent would
#   -input NAME    a file that must be in the starting directory

inputs=() launcher=''
for ((i = 1; i < $#; i++)); do
    value=${*:i+1:1}
    case ${!i} in
        -launch) launcher=$value ;;
        -input) inputs+=("$value") ;;
    esac
done
if [[ -n $launcher && -z ${GLIDEIN_NODE-} ]]; then
    exec bash "$launcher" "$0" -multirestart 0 "$@"
fi

echo "canary: on $(uname -n) with $(nproc) CPUs"
echo "canary: stderr" >&2
for input in "${inputs[@]}"; do
    [[ -r $input ]] || echo "canary: missing input $input"
done
scratch=$(mktemp -d glide_XXXXXX) && rmdir "$scratch" || echo "canary: cannot write in $PWD"
echo "canary: done"
