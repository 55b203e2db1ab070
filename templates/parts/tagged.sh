# For a node that cannot write in the log folder: its lines and records go to the job's streams, tagged.

gl_fall_back_to_tags() {
    gl_record_file='' gl_stdout_file='' gl_stderr_file='' gl_run=$gl_node
    # Nothing can be claimed, so a task that may share its node takes its number there.
    [[ $gl_slot -gt 1 ]] && gl_run=$gl_node.$gl_slot
    exec {gl_out_fd}> >(gl_tag_lines out)
    gl_taggers=("$!")
    exec {gl_err_fd}> >(gl_tag_lines err {gl_out_fd}>&- >&2)
    gl_taggers+=("$!")
}

# Writes "[RUN out] line", or "[RUN out]+ piece" where no newline followed. Pieces are short, so that srun
# passes each on whole.
gl_tag_lines() {
    local gl_line LC_ALL=C
    trap '' TERM INT QUIT XCPU HUP USR1 USR2 PIPE
    while IFS= read -r -n 900 gl_line; do
        if ((${#gl_line} < 900)); then
            printf '[%s %s] %s\n' "$gl_run" "$1" "$gl_line"
        else
            printf '[%s %s]+ %s\n' "$gl_run" "$1" "$gl_line"
        fi
    done
    [[ -z $gl_line ]] || printf '[%s %s]+ %s\n' "$gl_run" "$1" "$gl_line"
} 2>/dev/null

gl_record_in_stream() {
    local gl_each
    for gl_each in "$@"; do
        gl_warn "record $gl_run ${gl_each//$'\n'/ }"
    done
}

gl_close_logs() {
    local gl_each gl_round=0
    exec {gl_out_fd}>&- {gl_err_fd}>&-
    for gl_each in "${gl_taggers[@]}"; do
        while gl_is_alive "$gl_each" && ((gl_round++ < 50)); do
            gl_nap 0.1
        done
    done
}

# For a head without a log folder: passes the fan-out's stderr on, and ends with the code that the job should.
gl_relay_records() {
    local gl_line gl_code=''
    trap '' TERM INT QUIT XCPU HUP USR1 USR2 PIPE
    while IFS= read -r gl_line || [[ -n $gl_line ]]; do
        printf '%s\n' "$gl_line" >&2
        [[ $gl_code != 0 && $gl_line =~ ^"$gl_tag record "[^\ ]+" exit_code="([0-9]+)$ ]] && gl_code=${BASH_REMATCH[1]}
    done
    return "${gl_code:-1}"
}
