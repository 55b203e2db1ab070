# The head's role: fan out, pass on the order to stop, and sum up.

gl_run_head() {
    gl_name_launch "${gl_batch_job:-job}-$gl_launched-$$"
    gl_run_setup setup "$gl_setup"
    gl_list_hosts
    ((${#gl_hosts[@]})) || gl_run_here_only "no allocation of the expected kind was found"
    gl_expected_runs=${#gl_hosts[@]}
    gl_messages_file=$gl_folder/$gl_messages_prefix$gl_launch
    if ! { gl_claim "$gl_launch_file" && gl_begin_launch "$gl_fanout" && gl_claim "$gl_messages_file"; }; then
        rm -f -- "$gl_launch_file" 2>/dev/null
        gl_launch_file='' gl_messages_file=''
        gl_warn "cannot write in $gl_folder; the nodes' lines follow here, tagged"
        gl_warn "expected ${gl_hosts[*]}"
    fi
    gl_write_opening_line
    gl_supervise_fan_out 2>/dev/null
    if [[ -z $gl_stop_reason ]] && ! gl_some_node_started; then
        gl_run_here_only "$gl_fanout started no node"
        gl_supervise_fan_out 2>/dev/null
    fi
    gl_finish_head
}

# One glidein is better than none.
gl_run_here_only() {
    gl_warn "$1; running on $gl_node alone"
    gl_append_record "$gl_messages_file" "$gl_tag $1; running on $gl_node alone"
    ((${#gl_hosts[@]})) || gl_hosts=("$gl_node")
    gl_here_only=1
}

gl_some_node_started() {
    [[ -n $gl_launch_file ]] || return 0
    gl_scan_runs
    local gl_each
    for gl_each in "${gl_runs[@]}"; do
        [[ -n ${gl_of["$gl_each started"]} ]] && return 0
    done
    return 1
}

gl_supervise_fan_out() {
    local gl_looked_at
    gl_read_clock
    gl_looked_at=$gl_now
    gl_spawn gl_start_fan_out
    gl_child_pid=$!
    # The guard's own stdout is its pipe.
    gl_post_guard gl_stand_in_for_head TERM 3>&1
    while [[ -z $gl_stop_reason ]] && gl_nodes_may_be_running; do
        gl_nap_since "$gl_launched" 1
        gl_do_lead_chores
        ((gl_now - gl_looked_at >= gl_heartbeat_seconds)) || continue
        gl_looked_at=$gl_now
        gl_fan_out_is_stuck && break
    done
    [[ -n $gl_stop_reason ]] && gl_stop_nodes
    gl_end_fan_out
    gl_is_alive "$gl_child_pid" || wait "$gl_child_pid"
    gl_exit_code=$?
    gl_dismiss "$gl_guard_pid"
}

gl_start_fan_out() {
    # Outlive the scheduler's TERM, so that the end of this process means the end of the fan-out.
    trap : TERM INT QUIT XCPU HUP USR1 USR2
    exec </dev/null 2>&"$gl_stderr_fd" {gl_stderr_fd}>&-
    umask "$gl_umask"
    gl_build_node_command
    local gl_starter=gl_fan_out
    [[ -n $gl_here_only ]] && gl_starter=gl_start_node_here
    if [[ -n $gl_messages_file ]]; then
        "$gl_starter" >>"$gl_messages_file" 2>&1
    else
        { gl_hold_on "$gl_starter" 2>&1 >&3 3>&- | gl_relay_records; } 3>&1
    fi
}

gl_hold_on() {
    trap : TERM INT QUIT XCPU HUP USR1 USR2
    "$@"
}

gl_start_node_here() {
    "${gl_node_command[@]}"
}

# The command that makes a node of whichever host runs it. The first part needs no file, so that a host that
# cannot see the sandbox can say so.
gl_build_node_command() {
    # shellcheck disable=SC2016
    local gl_bootstrap='[[ -r $0 && -d $2 ]] && exec bash "$0" "$@"
        n=$(uname -n); echo "'$gl_tag' record ${n%%.*} cause=cannot see the sandbox $2" >&2'
    gl_node_command=(bash -c "$gl_bootstrap" "$gl_self" --as-node "$gl_sandbox" "$gl_work_dir" "$gl_launch"
        "${gl_payload[@]}")
}

gl_nodes_may_be_running() {
    gl_is_alive "$gl_child_pid"
}

# A fan-out can wait for ever for a host that is down. Give up only on good evidence: some nodes did run, all
# have ended or been silent for long, and the folder takes writes, so none is merely unable to report.
gl_fan_out_is_stuck() {
    if [[ -z $gl_launch_file ]] || ! gl_all_runs_are_over "$gl_silence_seconds" || ((${#gl_runs[@]} == 0)); then
        gl_quiet_looks=0
        return 1
    fi
    # After a stall of the file system, the nodes need a heartbeat or two to be heard again.
    ((++gl_quiet_looks > 2)) || return 1
    gl_append_record "$gl_messages_file" "$gl_tag no node is running any more; ending $gl_fanout"
}

gl_stop_nodes() {
    gl_read_clock
    local gl_give_up_at=$((gl_now + gl_grace_seconds + 8))
    gl_append_record "$gl_launch_file" "stopped=$gl_now" "stop_reason=$gl_stop_reason"
    gl_spawn gl_alert_nodes
    local gl_alert_pid=$!
    gl_write_interim_copy
    while gl_nodes_may_be_running && ((gl_now < gl_give_up_at)); do
        gl_nap 0.2
        gl_read_clock
    done
    gl_dismiss "$gl_alert_pid"
}

# The nodes also read the launch record, but NFS may show it to them a minute late.
gl_alert_nodes() {
    trap '' TERM
    exec </dev/null >/dev/null 2>&1 {gl_stderr_fd}>&-
    # Twice: a node that was only just starting misses the first.
    for _ in 1 2; do
        gl_gather_family "$gl_child_pid"
        kill -URG "${!gl_family[@]}"
        [[ -n $gl_here_only ]] || gl_alert_remote_nodes
        sleep 3
    done
}

gl_end_fan_out() {
    gl_is_alive "$gl_child_pid" || return 0
    gl_family=()
    gl_gather_family "$gl_child_pid"
    gl_terminate_family
    gl_nap 1
    gl_kill_family "$gl_child_pid"
}

gl_finish_head() {
    [[ -n $gl_launch_file ]] && gl_end_launch
    exit "$gl_exit_code"
}

# If the head is killed outright, this does what it would have done on TERM.
gl_stand_in_for_head() {
    exec >&3 3>&-
    gl_stop_reason=head_killed
    gl_stop_nodes
    gl_end_fan_out
    gl_finish_head
}
