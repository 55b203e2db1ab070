# Where the site has fanned out, a task on a listed host decides alone. It gives up its run only once another is sure to.

gl_leave_if_skipped() {
    gl_is_listed "$gl_host" "$gl_alias" || return 0
    gl_list_task_hosts
    if [[ $gl_expected_runs != 1 ]] && ! gl_all_hosts_are_listed; then
        gl_leave_mark ".$gl_slot.$$" "hosts=${gl_hosts[*]}" "runs=$gl_expected_runs"
        if gl_was_skipped_already && ! gl_launch_begins_soon; then
            rm -f -- "$gl_mark_prefix$gl_node.$gl_slot.$$"
            exit 0
        fi
        gl_await_unlisted_task && gl_sit_out
    fi
    gl_skip_state=ignored
}

# The leader does not wait for a skipped host, so its launch may be over before we start.
gl_was_skipped_already() {
    local gl_each
    for gl_each in $gl_skipped_before; do
        gl_shorten "$gl_each"
        [[ ${gl_name,,} == "${gl_node,,}" || ${gl_each,,} == "${gl_alias,,}" ]] && return 0
    done
    return 1
}

# It does if the job is being run again, and we are not merely late.
gl_launch_begins_soon() {
    while [[ ! -e $gl_launch_file && -z $gl_stop_reason ]] && ((gl_now - gl_launched < 10)); do
        gl_nap_since "$gl_launched" 1
    done
    [[ -e $gl_launch_file ]]
}

gl_all_hosts_are_listed() {
    local gl_each
    for gl_each in "${gl_hosts[@]}"; do
        gl_is_listed "$gl_each" || return 1
    done
    ((${#gl_hosts[@]}))
}

# Listed tasks hold back from the launch record, so whoever claims it runs. If all tasks turn out to be listed, or
# none claims it in time, one of them does. Fails then, and wherever there can be no record to tell.
gl_await_unlisted_task() {
    [[ -d $gl_folder && -w $gl_folder ]] || return 1
    while [[ -z $gl_stop_reason ]]; do
        if gl_read_record "$gl_launch_file" && [[ -n ${gl_field[expected]+set} ]]; then
            [[ ${gl_field[skip_hosts]} != ignored ]]
            return
        fi
        if ((gl_now - gl_launched >= gl_start_seconds)) || gl_all_tasks_left_marks; then
            gl_claim "$gl_launch_file" && gl_leads=1 && return 1
            # On a full disk the record stays empty.
            ((gl_now - gl_launched < 2 * gl_start_seconds)) || return 1
        fi
        gl_nap_since "$gl_launched" 1
    done
    return 0
}

# pbsdsh starts a task for each slot, and tells us only the number of hosts.
gl_all_tasks_left_marks() {
    local gl_marks=("$gl_mark_prefix"*)
    [[ $gl_site_fanout != pbsdsh ]] && ((gl_expected_runs > 0 && ${#gl_marks[@]} >= gl_expected_runs))
}

# Stays as long as the launch. Once a task has ended, srun --wait kills the others, and TACC's launcher hands this
# host the line of a slower one.
gl_sit_out() {
    local gl_alive=$gl_now gl_give_up_at=''
    while :; do
        gl_read_record "$gl_launch_file" && gl_alive=${gl_field[alive]}
        [[ -z ${gl_field[ended]} ]] || break
        if [[ -z $gl_stop_reason ]]; then
            ((gl_now - gl_alive < gl_silence_seconds)) || gl_some_run_is_alive "$gl_silence_seconds" || break
            gl_nap_since "$gl_launched" 5
        else
            ((gl_now < ${gl_give_up_at:=$((gl_now + gl_grace_seconds + 3))})) || break
            gl_nap 0.3
            gl_read_clock
        fi
    done
    exit 0
}

# For the task that stands by, with the silent leader's record in gl_field. Always succeeds.
gl_take_over_skipping() {
    ((${#gl_skip_hosts[@]})) && [[ -z $gl_keeps_skip_books ]] || return 0
    gl_skip_state=${gl_field[skip_hosts]}
    gl_list_task_hosts
    gl_begin_skipping
    return 0
}
