# The site has fanned out already, so this process is one task of many and there is no head. Each task is a node,
# and the one that claims the launch record also keeps the head's books.

# If the site started us as a task, names the launch and sets what is expected of it.
gl_detect_site_fan_out() {
    # The batch script has no step id. Ids of ten digits are the batch, extern and interactive steps.
    [[ ${SLURM_STEP_ID:-${SLURM_STEPID-}} =~ ^[0-9]{1,9}$ ]] || return 1
    gl_name_launch "$gl_batch_job-${SLURM_RESTART_COUNT:-0}-step${BASH_REMATCH[0]}"
    gl_host_list=${SLURM_STEP_NODELIST:-${SLURM_JOB_NODELIST-}}
    gl_expected_runs=${SLURM_STEP_NUM_TASKS:-${SLURM_NTASKS:-${SLURM_NNODES:-1}}}
    gl_alias=${SLURMD_NODENAME-} gl_slot=$((${SLURM_LOCALID:-0} + 1)) gl_site_fanout=srun
    gl_take_all_cpus
    return 0
}

# The site's srun may have bound us to one core. Undo that, but only where the whole node is ours alone.
gl_take_all_cpus() {
    local gl_online
    [[ $gl_expected_runs == "${SLURM_STEP_NUM_NODES-}" ]] && read -r gl_online </sys/devices/system/cpu/online || return
    [[ $gl_online =~ ^0-([0-9]+)$ ]] && ((SLURM_CPUS_ON_NODE > BASH_REMATCH[1])) && taskset -pc "$gl_online" $$
} >/dev/null 2>&1

# Tasks other than the one that sums up exit 0. srun gives the highest code of its tasks, and a site may have it
# kill all of them when one fails.
gl_run_task() {
    if gl_claim "$gl_launch_file"; then
        gl_expand_hosts "$gl_host_list"
        gl_begin_launch "site $gl_site_fanout"
        gl_write_opening_line
    fi
    gl_run_node
    if [[ -z $gl_record_file ]] && [[ -z $gl_leads || ! -s $gl_launch_file ]]; then
        ((gl_expected_runs > 1)) && exit 0
        exit "${gl_exit_code:-1}"
    fi
    if [[ -z $gl_leads ]]; then
        gl_stand_by || exit 0
        gl_expand_hosts "$gl_host_list"
    fi
    gl_await_other_tasks
    gl_read_record "$gl_launch_file"
    [[ -z ${gl_field[ended]} ]] || exit 0
    gl_end_launch
    exit "$gl_exit_code"
}

# The first other task to finish stays, in case the leader's node dies. Succeeds if it has to take over.
gl_stand_by() {
    local gl_lock=$gl_sandbox/$gl_start_dir_prefix$gl_launch.deputy gl_since=$gl_now gl_alive=$gl_now gl_status=1
    gl_claim "$gl_lock" || return 1
    while [[ -z $gl_stop_reason ]]; do
        gl_read_record "$gl_launch_file" && gl_alive=${gl_field[alive]}
        [[ -n ${gl_field[ended]} ]] && break
        if ((gl_now - gl_alive >= 4 * gl_heartbeat_seconds)) && gl_all_runs_are_over $((3 * gl_heartbeat_seconds)); then
            gl_status=0
            break
        fi
        gl_nap_since "$gl_since" 5
    done
    rm -f -- "$gl_lock"
    return "$gl_status"
}

gl_await_other_tasks() {
    local gl_since=$gl_now gl_give_up_at=''
    until gl_all_runs_are_over $((3 * gl_heartbeat_seconds)); do
        if [[ -z $gl_stop_reason ]]; then
            gl_nap_since "$gl_since" 5
        else
            [[ -n $gl_give_up_at ]] || gl_write_interim_copy
            : "${gl_give_up_at:=$((gl_now + gl_grace_seconds + 3))}"
            ((gl_now < gl_give_up_at)) || break
            gl_nap 0.3
            gl_read_clock
        fi
        gl_do_lead_chores
    done
}
