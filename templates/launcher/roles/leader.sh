# The leader's work, which the head or the elected task does: the launch record, and summing up

# Fills in the claimed launch record, for the fan-out named $1. A skipped task takes "expected" for its last line.
gl_begin_launch() {
    gl_make_folder
    gl_is_a_later_attempt && gl_fit_folder $((gl_total_bytes / 2))
    gl_begin_record "$gl_launch_file" "site=$gl_site" "fanout=$1" "launcher=$gl_version" "head=$gl_host" \
        "batch_job=$gl_batch_job" "started=$gl_launched" "deadline=$gl_deadline" "runs=$gl_expected_runs" \
        "heartbeat=$gl_heartbeat_seconds" "grace=$gl_grace_seconds" ${gl_skip_state:+"skip_hosts=$gl_skip_state"} \
        ${gl_skipping:+"skipped=${gl_skipped[*]}"} "expected=${gl_hosts[*]}"
}

gl_do_leaders_chores() {
    if gl_save_is_due report 7; then
        gl_write_interim_report
        gl_move_out_strays "$gl_total_bytes"
        gl_keep_due=1
    fi
    gl_do_keep_chores
}

# Sums up and exits. The summing up has a process of its own, which finishes even if this one is killed.
gl_end_launch() {
    gl_ignore_signals
    gl_spawn gl_sum_up
    # No trap may be left: in a storm of signals, bash can give a signal's number in place of the status.
    trap '' PIPE
    gl_reap "$!"
    exit $?
}

gl_sum_up() {
    local gl_representative gl_spare_folder=''
    gl_dismiss guard cleaner
    [[ -d $gl_folder ]] || gl_make_folder
    gl_fit_folder "$gl_total_bytes"
    gl_scan_runs
    [[ $gl_role == head ]] || gl_scan_tagged_records "$gl_sandbox/$gl_job_stderr"
    gl_end_skipping
    gl_choose_representative
    # The keep folder is read only if the sandbox lacks something, and only after a round has shown that it answers.
    if ! gl_sandbox_has_all_runs && gl_finish_keeping last && gl_find_kept; then
        gl_spare_folder=$gl_kept/$gl_nodes_folder
        gl_scan_runs "$gl_spare_folder"
        gl_scan_runs
        gl_choose_representative
    fi
    gl_exit_code=${gl_run_field["$gl_representative exit_code"]}
    [[ $gl_exit_code =~ ^[0-9]+$ ]] || gl_exit_code=1
    gl_read_clock
    gl_append_record "$gl_launch_file" "ended=$gl_now" "representative=$gl_representative" "exit_code=$gl_exit_code"
    gl_write_final_report
    gl_finish_keeping summed_up
    exit "$gl_exit_code"
}

gl_sandbox_has_all_runs() {
    gl_all_runs_are_known && gl_all_runs_have ended '?*' &&
        [[ -f $gl_folder/$gl_stdout_prefix$gl_representative && -f $gl_folder/$gl_stderr_prefix$gl_representative ]]
}
