# The head's role: fan out, watch over the nodes, and sum up.

gl_run_head() {
    gl_name_launch "${gl_batch_job:-job}-$gl_launched-$$"
    gl_leads=1
    gl_run_head_setup
    gl_find_deadline
    gl_list_hosts
    ((${#gl_hosts[@]})) || gl_run_here_only "no allocation of the expected kind was found"
    gl_expected_runs=${#gl_hosts[@]}
    gl_begin_skipping
    gl_messages_file=$gl_folder/$gl_messages_prefix$gl_launch
    if ! { gl_claim "$gl_launch_file" && gl_begin_launch "$gl_fanout" && gl_claim "$gl_messages_file"; }; then
        rm -f -- "$gl_launch_file" 2>/dev/null
        gl_launch_file='' gl_messages_file=''
        gl_warn "cannot write in $gl_folder; the nodes' lines follow here, tagged"
    fi
    gl_write_opening_line
    gl_begin_keeping_launch
    gl_share_self
    gl_supervise_fan_out 2>/dev/null
    # The nodes' own names may be listed, which only they know.
    if [[ -n $gl_skipping && -z $gl_stop_reason ]] && ! gl_some_node_started && gl_all_are_skipped; then
        gl_skip_none "every host is in skip_hosts"
        gl_record_skipping
        gl_supervise_fan_out 2>/dev/null
    fi
    if [[ -z $gl_stop_reason$gl_here_only ]] && ! gl_some_node_started; then
        gl_run_here_only "$gl_fanout started no node"
        [[ -z $gl_skipping ]] || gl_spare_head
        gl_supervise_fan_out 2>/dev/null
    fi
    gl_finish_head
}

# One glidein is better than none.
gl_run_here_only() {
    gl_warn "$1; running on $gl_node alone"
    ((${#gl_hosts[@]})) || gl_hosts=("$gl_node")
    gl_here_only=1
}

gl_some_node_started() {
    local gl_each
    if [[ -z $gl_launch_file ]]; then
        # The relay's word for it. Within the fan-out there is none yet, and a second try could run twice.
        [[ $gl_exit_code != "$gl_nothing_started" ]]
        return
    fi
    gl_scan_runs
    for gl_each in "${gl_runs[@]}"; do
        [[ -n ${gl_of["$gl_each started"]} ]] && return 0
    done
    return 1
}

gl_supervise_fan_out() {
    gl_read_clock
    local gl_looked_at=$gl_now
    gl_spawn gl_start_fan_out
    gl_child_pid=$!
    trap 'gl_hold_out; gl_conclude_fan_out 2>/dev/null; gl_finish_head' EXIT
    # The guard's own stdout is its pipe.
    gl_post_guard gl_stand_in_for_head TERM 3>&1
    while [[ -z $gl_stop_reason ]] && gl_nodes_may_be_running; do
        gl_nap_since "$gl_launched" 1
        gl_check_deadline
        gl_do_lead_chores
        ((gl_now - gl_looked_at >= (gl_heartbeat_seconds + 1) / 2)) || continue
        gl_looked_at=$gl_now
        gl_fan_out_is_stuck && break
    done
    trap - EXIT
    gl_conclude_fan_out
}

gl_conclude_fan_out() {
    [[ -n $gl_stop_reason ]] && gl_stop_nodes
    gl_end_fan_out
    gl_is_alive "$gl_child_pid" || gl_reap "$gl_child_pid"
    gl_exit_code=$?
    gl_dismiss "$gl_guard_pid"
}

gl_nodes_may_be_running() {
    gl_is_alive "$gl_child_pid" && return 0
    [[ -n $gl_nodes_outlive_fan_out && -n $gl_launch_file ]] && gl_some_run_is_alive $((3 * gl_heartbeat_seconds + 2))
}

# A fan-out can wait for ever for a host that is down. Give up only on good evidence: all nodes have ended or
# been silent for long, and the folder takes writes, so none is merely unable to report.
gl_fan_out_is_stuck() {
    local gl_each
    if [[ -z $gl_launch_file ]] || ! gl_all_runs_are_over "$gl_silence_seconds" || gl_first_node_may_yet_start; then
        gl_quiet_looks=0
        return 1
    fi
    gl_quiet_looks=$((gl_quiet_looks + 1))
    for gl_each in "${gl_runs[@]}"; do
        # After a stall of the file system, a node needs a heartbeat or two to be heard again.
        [[ -z ${gl_of["$gl_each ended"]}${gl_of["$gl_each cause"]} ]] && ((gl_quiet_looks < 6)) && return 1
    done
    ((gl_quiet_looks > 1)) && gl_append_record "$gl_messages_file" "$gl_tag no node is running; ending $gl_fanout"
}

# srun may be waiting for a prolog, and ends by itself if it fails. A fan-out that retries for ever does not.
gl_first_node_may_yet_start() {
    ((${#gl_runs[@]} == 0)) && { [[ -z $gl_fan_out_retries ]] || ((gl_now - gl_launched < 3 * gl_start_seconds)); }
}

gl_finish_head() {
    rm -rf -- "$gl_private_dir" 2>/dev/null
    [[ -n $gl_launch_file ]] && gl_end_launch
    exit "$gl_exit_code"
}
