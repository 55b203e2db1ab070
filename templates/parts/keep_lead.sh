# The leader's share of the keep folder: it makes the job's place there, and removes those that have expired.

gl_begin_keeping_launch() {
    gl_begin_keeping "$gl_launch_file" "$gl_messages_file" "$gl_sandbox/$gl_job_stdout" "$gl_sandbox/$gl_job_stderr"
    gl_do_keep_chores
}

gl_keep_for_launch() {
    local gl_problem='' gl_each
    if gl_open_keep_folder; then
        if gl_make_kept; then
            for gl_each in "$gl_launch_file" "$gl_messages_file" "$gl_sandbox"/{"$gl_job_stdout","$gl_job_stderr"}; do
                [[ -z $gl_each ]] || gl_keep_file "$gl_each"
            done
            gl_keep_run
            [[ $gl_keep_round == summed_up ]] && gl_close_kept
        fi
        [[ $gl_keep_round == first ]] && gl_clean_keep_folder
    fi
    [[ -n $gl_problem && $gl_keep_round == first ]] || return 0
    gl_warn "keeping no logs: the keep folder $gl_keep_root $gl_problem"
}

gl_open_keep_folder() {
    gl_name_kept
    if [[ $gl_keep_root != /* ]]; then
        gl_keep_root=$gl_keep_folder gl_problem="starts with a variable that names no directory here"
    elif [[ $gl_keep_root/ == "$gl_sandbox"/* || $gl_keep_root/ == */home_bl_*/* ]]; then
        gl_problem="is inside the sandbox"
    elif [[ -L $gl_keep_root ]]; then
        gl_problem="is a symbolic link"
    elif [[ ! -d $gl_keep_root ]] && ! (umask 077 && mkdir -p -- "$gl_keep_root"); then
        gl_problem="cannot be made"
    elif ! gl_is_own_folder "$gl_keep_root"; then
        gl_problem="belongs to another account"
    elif [[ $(stat -c %A -- "$gl_keep_root") != d????-??-? ]]; then
        gl_problem="can be written by other accounts"
    fi
    [[ -z $gl_problem ]]
}

# The marker comes before the nodes' folder, so that whatever gets any log also gets cleaned.
gl_make_kept() {
    local gl_file=$gl_kept/$gl_kept_marker
    [[ -e $gl_kept ]] || mkdir -m 700 -- "$gl_kept"
    if gl_is_own_folder "$gl_kept" && gl_beat_record "$gl_file"; then
        if [[ $gl_keep_round == first ]] || ! gl_find_kept; then
            # The keeper comes by only every save_seconds.
            gl_append_record "$gl_file" "sandbox=$gl_sandbox" "keep_seconds=$((gl_keep_days * 86400 + gl_save_seconds))"
            mkdir -m 700 -- "$gl_kept/$gl_nodes_folder"
            gl_point_to_keep_folder
        fi
        gl_find_kept && return
    fi
    gl_problem="cannot be written"
    return 1
}

# "glidein-logs pull" can work out where HTCondor keeps the account's sandboxes, and looks for this list there.
gl_point_to_keep_folder() {
    [[ $gl_sandbox =~ ^(.*)/[0-9a-f]{4}/[0-9a-f]{8}/[^/]+$ ]] || return 0
    local gl_list=${BASH_REMATCH[1]}/$gl_keep_list
    [[ -L $gl_list || (-e $gl_list && ! -O $gl_list) ]] && return
    grep -qsxF -e "$gl_keep_root" -- "$gl_list" || (umask 077 && printf '%s\n' "$gl_keep_root" >>"$gl_list")
}

gl_close_kept() {
    local gl_file gl_files=()
    # The last fitting to the caps has replaced some streams.
    for gl_file in "$gl_folder"/{"$gl_stdout_prefix","$gl_stderr_prefix"}*; do
        [[ -f $gl_file && ! -L $gl_file ]] || continue
        [[ $gl_file -ef $gl_kept/${gl_file#"$gl_sandbox"/} ]] || gl_files+=("$gl_file")
    done
    # Only where links work: before coreutils 8.27, ln -f removes the copy that it then fails to replace.
    if [[ $gl_launch_file -ef $gl_kept/${gl_launch_file#"$gl_sandbox"/} ]]; then
        gl_in_batches ln -fP -t "$gl_kept/$gl_nodes_folder"
    fi
    # These logs are about to return. A day covers a transfer that fails, and spares the account's quota.
    if [[ -f $gl_sandbox/$gl_job_stdout ]] && gl_ended_in_due_course; then
        gl_append_record "$gl_kept/$gl_kept_marker" keep_seconds=86400
    fi
}

gl_ended_in_due_course() {
    [[ -z $gl_stop_reason || $gl_stop_reason == deadline ]] || ((${gl_deadline:-0} > 0 && gl_now >= gl_deadline))
}

# Each job's own marker says how long it is kept, so profiles can share a keep folder.
gl_clean_keep_folder() {
    local gl_old gl_time gl_oldest gl_files gl_present gl_until=''
    # This node's clock may be ahead. A new file has the time of the file server.
    gl_present=$(stat -c %Y -- "$gl_kept/$gl_kept_marker") && ((gl_present < gl_now)) || gl_present=$gl_now
    for gl_old in "$gl_keep_root/$gl_kept_prefix"*; do
        [[ $gl_old != "$gl_kept" && -f $gl_old/$gl_kept_marker && ! -L $gl_old/$gl_nodes_folder ]] || continue
        gl_is_own_folder "$gl_old" || continue
        gl_read_record "$gl_old/$gl_kept_marker" || continue
        [[ ${gl_field[format]} == "$gl_record_format" && ${gl_field[keep_seconds]} =~ ^[1-9][0-9]*$ ]] || continue
        gl_oldest=$((gl_present - gl_field[keep_seconds]))
        ((gl_field[alive] < gl_oldest)) || continue
        gl_files=("$gl_old"/{"$gl_job_stdout","$gl_job_stderr","$gl_start_dir_prefix"*}
            "$gl_old/$gl_nodes_folder"/{"$gl_stdout_prefix","$gl_stderr_prefix","$gl_daemon_logs_prefix"}*
            "$gl_old/$gl_nodes_folder"/{"$gl_record_prefix","$gl_launch_prefix","$gl_messages_prefix"}*)
        # Nodes can outlive their leader, and their heartbeats show here.
        for gl_time in $(gl_in_batches stat -c %Y); do
            ((gl_time < gl_oldest)) || continue 2
        done
        # This job's own logs wait for the keeper, so a backlog is left to the next jobs.
        ((SECONDS < ${gl_until:=$((SECONDS + 3))})) || break
        gl_in_batches rm -f || continue
        rm -fd -- "$gl_old/$gl_nodes_folder" "$gl_old/$gl_kept_marker" "$gl_old"
    done
}

# Runs a command on gl_files. Those of a thousand nodes do not fit on one command line.
gl_in_batches() {
    local gl_index gl_status=0
    for ((gl_index = 0; gl_index < ${#gl_files[@]}; gl_index += 400)); do
        "$@" -- "${gl_files[@]:gl_index:400}" || gl_status=1
    done
    return "$gl_status"
}
