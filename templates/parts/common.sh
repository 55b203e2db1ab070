# Time, messages and records. These use builtins where they can: a hundred nodes start at once.

# Neither an exported SHELLOPTS nor a profile's "set -e" may turn a failed log write into the end of the job.
gl_reset_shell() {
    set +o errexit +o nounset +o noclobber +o noglob +o allexport +o pipefail +o posix
    shopt -u failglob
    IFS=$' \t\n'
}

# For a "read" that must wait. Without a timeout of its own, it takes the TMOUT that hardened sites export.
gl_for_ever=99999999

gl_read_clock() {
    printf -v gl_now '%(%s)T' -1
}

# In the foreground, although traps then wait for it. If a signal interrupts "wait" just as a child ends, bash
# loses that child and later waits for it for ever. "read -t" can hang too, before bash 5.2.
gl_nap() {
    # A job's library path is often on the shared file system, and would be searched at every nap.
    LD_LIBRARY_PATH='' sleep "$1"
} 2>/dev/null

# Naps briefly while the wait that began at $1 is young, and up to $2 seconds later on.
gl_nap_since() {
    local gl_age=$((gl_now - $1)) gl_left=$2
    if ((gl_age < 3)) || [[ $gl_role == head && $gl_age -lt 10 ]]; then
        gl_nap 0.1
    elif ((gl_age < 30)); then
        gl_nap 0.5
    else
        while ((gl_left--)) && [[ -z $gl_stop_reason ]]; do
            gl_nap 1
        done
    fi
    gl_read_clock
}

# Sets the variable $1 to the time of the next save: often at first, when most deaths come, then at the usual pace.
gl_schedule_save() {
    local gl_wait=$(((gl_now - $2) / 2 + 3))
    printf -v "$1" %d $((gl_now + (gl_wait < gl_save_seconds ? gl_wait : gl_save_seconds)))
}

# The factory's parser looks for "===" markers anywhere in a line, so none may come from us.
gl_say() {
    printf '%s %s\n' "$gl_tag" "${*//===/= =}"
}

gl_warn() {
    gl_say "$@" >&"$gl_stderr_fd"
}

# Creates the empty file $1. Fails if it exists, which makes it an election too.
gl_claim() {
    local gl_status=0
    set -o noclobber
    true >"$1" || gl_status=1
    set +o noclobber
    return "$gl_status"
} 2>/dev/null

# Writes the first fields of a claimed record. On a full disk the claim succeeds and this fails.
gl_begin_record() {
    gl_append_record "$1" "format=$gl_record_format" "alive=$gl_now" "${@:2}"
}

gl_append_record() {
    local gl_file=$1 gl_status=0
    shift
    [[ -n $gl_file ]] || return 1
    printf '%s\n' "${@//$'\n'/ }" >>"$gl_file" || gl_status=1
    [[ -z $gl_keeps ]] || gl_append_to_held "$gl_file" "${@//$'\n'/ }"
    return "$gl_status"
} 2>/dev/null

# Overwrites the first two lines in place: one open, no growth, and no need for a free block.
gl_beat_record() {
    [[ -n $1 ]] && printf '%s\n' "format=$gl_record_format" "alive=$gl_now" 1<>"$1"
} 2>/dev/null

declare -A gl_field
gl_read_record() {
    local gl_line
    gl_field=()
    while IFS= read -r gl_line; do
        [[ $gl_line == [a-z]*=* ]] && gl_field[${gl_line%%=*}]=${gl_line#*=}
    done <"$1"
    [[ ${gl_field[alive]} =~ ^[1-9][0-9]*$ ]]
} 2>/dev/null

# What the system's own uname would say, the kernel says without a new process.
gl_read_host() {
    hash uname
    [[ ${BASH_CMDS[uname]} =~ ^(/usr)?/bin/uname$ ]] && read -r gl_host </proc/sys/kernel/hostname && return
    gl_host=$(uname -n) || gl_host=$HOSTNAME
} 2>/dev/null

# Sets gl_name to a host's short name, in characters that are safe in a file name and a host range.
gl_shorten() {
    gl_name=$1
    [[ $gl_name =~ ^[0-9.]+$ ]] || gl_name=${gl_name%%.*}
    gl_name=${gl_name//[^A-Za-z0-9_-]/_}
    gl_name=${gl_name:-unnamed}
}

# Keeps the umask for the payload. Our own files are for all to read, because they keep their modes at the factory.
gl_set_umask_aside() {
    local gl_status_key
    { read -r _ && read -r gl_status_key gl_umask; } 2>/dev/null </proc/self/status
    [[ $gl_status_key == Umask: ]] || gl_umask=$(umask)
    umask 022
}

gl_name_launch() {
    gl_launch=${1//[^A-Za-z0-9_.-]/_}
    gl_launch_file=$gl_folder/$gl_launch_prefix$gl_launch
}
