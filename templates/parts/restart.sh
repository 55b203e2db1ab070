# blahp starts us with "&", so INT and QUIT arrive ignored. Bash can neither trap nor restore such a signal, and the
# glidein needs QUIT to stop its daemons. So start again through a program that can, before reading any further.

if [[ ${GLIDEIN_LAUNCHER_RESTARTED-} != "$$" && -f $0 ]]; then
    trap ': taken' INT QUIT
    if [[ $(trap -p INT QUIT) == *taken*taken* ]]; then
        :
    elif env --default-signal=INT --version >/dev/null 2>&1; then
        GLIDEIN_LAUNCHER_RESTARTED=$$ exec env --default-signal=INT,QUIT "$BASH" "$0" "$@"
    elif perl -e 1 2>/dev/null; then
        # shellcheck disable=SC2016
        GLIDEIN_LAUNCHER_RESTARTED=$$ exec perl -e '$SIG{INT} = $SIG{QUIT} = "DEFAULT"; exec @ARGV' "$BASH" "$0" "$@"
    fi
fi
unset GLIDEIN_LAUNCHER_RESTARTED
