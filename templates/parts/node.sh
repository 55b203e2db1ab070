# The node's role: run one payload straight onto two files, and record how it went.

gl_run_node() {
    gl_read_clock
    gl_started=$gl_now gl_beat_at=$gl_now gl_save_at=$((gl_now + 5))
    gl_work_out_shares
    gl_open_logs
    gl_begin_keeping "$gl_record_file" "$gl_stdout_file" "$gl_stderr_file"
    gl_listen_to_head
    if [[ -n $gl_stop_reason ]]; then
        gl_record "stopped=$gl_now" "stop_reason=$gl_stop_reason" "ended=$gl_now" unstarted=1
        gl_finish_keeping
        return
    fi
    umask "$gl_umask"
    gl_make_start_dir
    umask 022
    gl_supervise_payload 2>/dev/null
}

gl_open_logs() {
    local gl_fields=("launch=$gl_launch" "host=$gl_host" "alias=$gl_alias" "started=$gl_now")
    if gl_claim_run_name; then
        gl_begin_record "$gl_record_file" "${gl_fields[@]}" &&
            exec {gl_out_fd}>>"$gl_stdout_file" {gl_err_fd}>>"$gl_stderr_file" && return
        rm -f -- "$gl_record_file"
    fi
    gl_fall_back_to_tags
    gl_record "${gl_fields[@]}" "note=cannot write in $gl_folder"
}

# Takes the first free name of NODE, NODE.2, NODE.3 ... and sets gl_run to it.
gl_claim_run_name() {
    local gl_number=1
    gl_run=$gl_node
    while true; do
        gl_record_file=$gl_folder/$gl_record_prefix$gl_run
        gl_stdout_file=$gl_folder/$gl_stdout_prefix$gl_run gl_stderr_file=$gl_folder/$gl_stderr_prefix$gl_run
        if [[ ! -e $gl_stdout_file && ! -e $gl_stderr_file ]]; then
            gl_claim "$gl_record_file" && return 0
            [[ -e $gl_record_file ]] || return 1
        fi
        gl_is_a_retry && exit 0
        gl_number=$((gl_number + 1))
        gl_run=$gl_node.$gl_number
    done
}

# A fan-out that loses its connection may start a node again while the first payload is still running.
gl_is_a_retry() {
    [[ -n $gl_fan_out_retries && $gl_role == node ]] && gl_read_record "$gl_record_file" &&
        [[ ${gl_field[launch]} == "$gl_launch" ]]
}

gl_record() {
    gl_append_record "$gl_record_file" "$@" || gl_record_in_stream "$@"
}

gl_supervise_payload() {
    gl_marker=GLIDEIN_NODE_ID=$gl_launch/$gl_run/$$
    # Not gl_spawn: gl_collect_status looks this job up by its text.
    set -o monitor
    gl_exec_payload &
    set +o monitor
    gl_child_pid=$!
    trap 'gl_hold_out; gl_conclude_payload 2>/dev/null; gl_leave' EXIT
    gl_post_guard gl_stop_orphaned_payload
    gl_do_keep_chores
    while [[ -z $gl_stop_reason ]] && gl_is_alive "$gl_child_pid"; do
        gl_nap_since "$gl_started" 1
        gl_do_node_chores
    done
    trap - EXIT
    gl_conclude_payload
}

gl_conclude_payload() {
    [[ -n $gl_stop_reason ]] && gl_stop_payload
    gl_collect_status
    # The scheduler's TERM can reach the payload a moment before it reaches us.
    [[ -n $gl_stop_reason && -z $gl_kill_at ]] && gl_record "stopped=$gl_now" "stop_reason=$gl_stop_reason"
    gl_clear_leftovers
    gl_dismiss "$gl_guard_pid"
    gl_cap_streams now
    gl_settle_daemon_logs
    gl_close_logs
    gl_read_clock
    gl_record "ended=$gl_now"
    gl_remove_start_dir
    gl_finish_keeping
}

gl_exec_payload() {
    exec </dev/null 1>&"$gl_out_fd" 2>&"$gl_err_fd" {gl_out_fd}>&- {gl_err_fd}>&- {gl_stderr_fd}>&-
    [[ -n $gl_head_fd ]] && exec {gl_head_fd}<&-
    gl_release_held_files
    cd -- "$gl_start_dir" || true
    export GLIDEIN_NODE=$gl_node "${gl_marker?}"
    [[ $gl_role == task ]] && gl_run_setup setup "$gl_setup" gl_exec_command
    gl_exec_command
}

gl_exec_command() {
    gl_run_setup node_setup "$gl_node_setup"
    umask "$gl_umask"
    # The site's own wrapper has put us into the container, and shifter cannot be nested.
    [[ ${gl_wrapper[0]##*/} == shifter && -n ${SHIFTER_RUNTIME-} ]] && gl_wrapper=()
    exec -- "${gl_wrapper[@]}" "${gl_payload[@]}"
}

gl_do_node_chores() {
    gl_listen_to_head
    gl_check_deadline
    if ((gl_now - gl_beat_at >= gl_heartbeat_seconds || gl_now < gl_beat_at)); then
        gl_beat_at=$gl_now
        if gl_beat_record "$gl_record_file"; then
            gl_beats_without_sandbox=0
            gl_check_head_is_alive
        else
            gl_check_sandbox_exists
        fi
        gl_cap_streams look
    else
        gl_cap_streams
    fi
    if ((gl_now >= gl_save_at)); then
        gl_schedule_save gl_save_at "$gl_started"
        gl_cap_streams look
        gl_start_saving_daemon_logs
        gl_keep_due=1
    fi
    gl_do_keep_chores
    [[ -n $gl_leads ]] && gl_do_lead_chores
}

# Bash gives 128+N both for signal N and for "exit 128+N". But it drops a signalled job from its table as soon
# as any foreground command has run, and keeps one that exited.
gl_collect_status() {
    local gl_signalled=''
    if gl_is_alive "$gl_child_pid"; then
        gl_record "note=the payload did not end after KILL"
        return
    fi
    (true)
    jobs '%?gl_exec_payload' >/dev/null || gl_signalled=1
    gl_reap "$gl_child_pid"
    gl_exit_code=$?
    if [[ -n $gl_signalled ]] && ((gl_exit_code > 128)); then
        gl_record "exit_code=$gl_exit_code" "signal=$((gl_exit_code - 128))"
    else
        gl_record "exit_code=$gl_exit_code"
    fi
}
