# The glidein prints its daemon logs only when it ends tidily. So they are saved on the way, in one file per node
# and in the glidein's own encoding. Nothing but files of these names is ever read: its credentials are next door.

gl_find_glidein_dir() {
    local gl_line gl_lines=0
    [[ -n $gl_glidein_dir ]] && return 0
    [[ -n $gl_stdout_file ]] || return 1
    gl_read_position "$gl_out_fd"
    # The line is near the top, and is not looked for again until more has been written.
    ((gl_position > gl_searched_to && gl_searched_to < 1000000)) || return 1
    gl_searched_to=$gl_position
    while ((gl_lines++ < 1000)) && IFS= read -r -n 1000 gl_line; do
        if [[ $gl_line == 'Running in /'*/glide_* ]]; then
            gl_glidein_dir=${gl_line#Running in }
            return 0
        fi
    done < <(head -c 1000000 -- "$gl_stdout_file" | tr -d '\0')
    return 1
}

# In the background, so that a slow disk delays no heartbeat and no signal.
gl_start_saving_daemon_logs() {
    gl_find_glidein_dir || return 0
    [[ -n $gl_saver_pid ]] && gl_is_alive "$gl_saver_pid" && return 0
    gl_spawn gl_save_daemon_logs
    gl_saver_pid=$!
}

gl_await_saving() {
    local gl_round
    for ((gl_round = 0; gl_round < $1 * 20; gl_round++)); do
        [[ -n $gl_saver_pid ]] && gl_is_alive "$gl_saver_pid" || return 0
        gl_nap 0.05
    done
}

gl_save_daemon_logs() (
    trap '' TERM INT QUIT XCPU HUP USR1 USR2
    gl_find_glidein_dir && gl_find_log_dir || exit 0
    gl_saved_in=$gl_sandbox
    # Once the sandbox has been deleted, the keep folder stands in for it.
    [[ -n $gl_keeps && ! -e $gl_stdout_file ]] && gl_find_kept && gl_saved_in=$gl_kept
    gl_temporary=$gl_saved_in/$gl_start_dir_prefix$gl_daemon_logs_prefix$gl_run.$BASHPID
    # Logs shrink about tenfold. If these do not, keep less of each.
    for ((gl_limit = gl_daemon_share * 8; gl_limit >= 250; gl_limit /= 4)); do
        gl_encode_daemon_logs "$gl_limit" >"$gl_temporary" || break
        (($(stat -c %s -- "$gl_temporary") <= gl_daemon_share)) || continue
        # If the directory has been removed meanwhile, the last save is the better one.
        [[ -s $gl_temporary && -d $gl_log_dir ]] || break
        mv -f -- "$gl_temporary" "$gl_saved_in/$gl_nodes_folder/$gl_daemon_logs_prefix$gl_run" && exit
        break
    done
    rm -f -- "$gl_temporary"
)

gl_find_log_dir() {
    local gl_pid
    gl_log_dir=$gl_glidein_dir/log
    if [[ ! -d $gl_glidein_dir ]]; then
        # The path may be one inside a container.
        gl_gather_family "$gl_child_pid"
        for gl_pid in "${!gl_family[@]}"; do
            gl_log_dir=/proc/$gl_pid/root$gl_glidein_dir/log
            [[ -d $gl_log_dir ]] && break
        done
    fi
    [[ -d $gl_log_dir && ! -L $gl_log_dir ]]
}

gl_encode_daemon_logs() {
    local gl_log gl_size
    for gl_log in "$gl_log_dir"/{MasterLog,StartdLog,StarterLog,StarterLog.slot*,StartdHistoryLog}; do
        [[ -f $gl_log && ! -L $gl_log ]] || continue
        gl_size=$(stat -c %s -- "$gl_log") || return 1
        printf '%s\n' "${gl_log##*/}" '======== gzip | uuencode =============' 'begin-base64 644 -'
        if ((gl_size > $1)); then gl_print_ends "$gl_log" "$gl_size" "$1"; else cat -- "$gl_log"; fi | gzip -1 | base64
        [[ ${PIPESTATUS[*]} == '0 0 0' ]] && echo '====' || return 1
    done
}

# At the end, a glidein that printed its logs whole needs no second copy. Any other gets a last save.
gl_settle_daemon_logs() {
    # A title is not enough: blahp may have deleted the log just before the glidein came to print it.
    local gl_marks='StartdLog|=== End encoded XML.*' gl_printed=$'^StartdLog\n[^\n]*\nbegin-base64 .*=== End encoded XML'
    gl_find_glidein_dir || return 0
    gl_await_saving 3
    if [[ -z ${gl_cut_at[gl_err_fd]} && $(grep -axE -m 2 -A 2 "$gl_marks" "$gl_stderr_file") =~ $gl_printed ]]; then
        [[ -z $gl_saver_pid ]] || rm -f -- "$gl_folder/$gl_daemon_logs_prefix$gl_run"
    else
        gl_start_saving_daemon_logs
        gl_await_saving 5
    fi
}
