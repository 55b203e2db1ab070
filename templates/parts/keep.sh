# The keep folder: a second name, outside the sandbox, for each log. Where no link can be made, it gets copies.
#
# Only a background process, the keeper, touches that folder, so a file system that hangs stops nothing. Files are
# also held open, because a job goes on writing after condor_rm has deleted their names.

declare -A gl_held=()

# Holds those of the files that exist, and asks for a first round of the keeper.
gl_begin_keeping() {
    local gl_file gl_fd
    [[ -n $gl_keep_folder && -n $1 ]] || return 0
    for gl_file in "$@"; do
        [[ -f $gl_file && ! -L $gl_file ]] && exec {gl_fd}<"$gl_file" && gl_held[${gl_file##*/}]=$gl_fd
    done
    gl_keeps=1 gl_keep_due=1
} 2>/dev/null

gl_release_held_files() {
    local gl_fd
    for gl_fd in "${gl_held[@]}"; do
        exec {gl_fd}<&-
    done
    gl_held=()
}

# Appends lines to the record $1 if it has lost its name.
gl_append_to_held() {
    local gl_fd=${gl_held[${1##*/}]}
    [[ -z $gl_fd || $1 -ef /proc/self/fd/$gl_fd ]] || printf '%s\n' "${@:2}" >>"/proc/self/fd/$gl_fd"
}

gl_do_keep_chores() {
    [[ -n $gl_keeps && -n $gl_keep_due ]] || return 0
    [[ -n $gl_keeper_pid ]] && gl_is_alive "$gl_keeper_pid" && return 0
    [[ -n $gl_saver_pid ]] && gl_is_alive "$gl_saver_pid" && return 0
    gl_start_keeper "${gl_next_round:-first}"
}

gl_start_keeper() {
    gl_spawn gl_run_keeper "$1"
    gl_keeper_pid=$! gl_keep_due='' gl_next_round=later
}

# The last round. A folder that hangs holds up the end by some seconds, once.
gl_finish_keeping() {
    [[ -n $gl_keeps ]] && gl_await_keeper && gl_start_keeper "${1:-last}" && gl_await_keeper
    return 0
} 2>/dev/null

gl_await_keeper() {
    local gl_round
    for ((gl_round = 0; gl_round < 50; gl_round++)); do
        [[ -n $gl_keeper_pid ]] && gl_is_alive "$gl_keeper_pid" || return 0
        gl_nap "0.$((gl_round < 10 ? 0 : 1))5"
    done
    gl_dismiss "$gl_keeper_pid"
    gl_keeps=''
    return 1
}

gl_run_keeper() {
    local gl_keep_round=$1 gl_each
    trap '' TERM INT QUIT XCPU HUP USR1 USR2
    exec </dev/null >/dev/null 2>&1
    if [[ -n $gl_leads || $1 == summed_up ]]; then
        gl_keep_for_launch
        return
    fi
    exec {gl_stderr_fd}>&-
    # The leader may be making the folder at this moment.
    [[ $1 == first ]] && for gl_each in 0.3 1 2; do
        gl_find_kept || gl_nap "$gl_each"
    done
    gl_find_kept || return
    # One process for each node at the start. If this fails, the next round copies.
    if [[ $1 == first ]]; then
        exec ln -fP -t "$gl_kept/$gl_nodes_folder" -- "$gl_record_file" "$gl_stdout_file" "$gl_stderr_file"
    fi
    gl_keep_run
}

# Sets gl_keep_root to the keep folder, and gl_kept to this job's place in it.
gl_name_kept() {
    local gl_start=${gl_keep_folder%%/*} gl_id=${gl_launch%%-*} gl_own=${gl_sandbox##*/}
    case $gl_start in
        '~')
            # blahp makes its temporary directory the home. Without the variable, bash asks for the account's.
            [[ ${HOME-} == */home_bl_* || ${HOME-}/ == "$gl_sandbox"/* ]] && unset HOME
            gl_start=~
            ;;
        '$'*) gl_start=${gl_start#?} && gl_start=${!gl_start:-unset} ;;
    esac
    gl_keep_root=${gl_start%/}/${gl_keep_folder#*/}
    # A requeued job has the same sandbox and batch id, and its attempts stay together.
    [[ $gl_id == job ]] && gl_id=$gl_launch
    gl_own=${gl_own//[^A-Za-z0-9_.-]/_}
    gl_kept=$gl_keep_root/$gl_kept_prefix${gl_own:0:180}.${gl_id:0:60}
}

gl_is_own_folder() {
    [[ $1 == /* && -d $1 && ! -L $1 && -O $1 ]]
}

gl_find_kept() {
    gl_name_kept
    gl_is_own_folder "$gl_keep_root" && gl_is_own_folder "$gl_kept" && gl_is_own_folder "$gl_kept/$gl_nodes_folder"
}

gl_keep_run() {
    [[ -n $gl_record_file ]] || return 0
    gl_keep_stream "$gl_stdout_file"
    gl_keep_stream "$gl_stderr_file"
    gl_keep_file "$gl_folder/$gl_daemon_logs_prefix$gl_run"
    gl_keep_file "$gl_record_file"
}

# While a capped stream has its name, that is its two ends. After that, they are cut from the open file.
gl_keep_stream() {
    local gl_size gl_stream gl_its_record gl_open=/proc/self/fd/${gl_held[${1##*/}]:-none}
    local gl_twin=$gl_kept/$gl_nodes_folder/${1##*/}
    if [[ -e $1 ]] || ! gl_size=$(stat -L -c %s -- "$gl_open") || ((gl_size <= gl_stream_share)); then
        gl_keep_file "$1"
    elif gl_keep_output "$gl_twin" gl_print_ends "$gl_open" "$gl_size" "$gl_stream_share"; then
        gl_name_record_of "$1"
        gl_append_to_held "$gl_its_record" "written.$gl_stream=$gl_size" "dropped.$gl_stream=$gl_dropped"
    fi
}

# Brings the second name of the sandbox's file $1 up to date.
gl_keep_file() {
    local gl_source=$1 gl_twin=$gl_kept/${1#"$gl_sandbox"/} gl_open=/proc/self/fd/${gl_held[${1##*/}]:-none}
    if [[ ! -f $1 || -L $1 ]]; then
        gl_source=$gl_open
    elif [[ ($1 == "$gl_record_file" || $1 == "$gl_launch_file") && -e $gl_open && ! $1 -ef $gl_open ]]; then
        # A line that is appended after the deletion makes a new file of that name.
        gl_source=$gl_open
    fi
    [[ -f $gl_source && ! $gl_source -ef $gl_twin ]] || return 0
    [[ $gl_source == "$1" ]] && gl_keep_link "$1" "$gl_twin" && return
    [[ $gl_keep_round == later && $gl_twin -nt $gl_source ]] && return
    gl_keep_output "$gl_twin" head -c $((gl_stream_bytes + 1000000)) -- "$gl_source"
}

# Replaces the file $2 by a link to $1. Before coreutils 8.27, ln -f would remove it even where no link can be made.
gl_keep_link() {
    local gl_temporary=$gl_kept/$gl_start_dir_prefix${2##*/}.link$BASHPID
    ln -PT -- "$1" "$gl_temporary" || return
    mv -fT -- "$gl_temporary" "$2" && return
    rm -f -- "$gl_temporary"
    return 1
}

# Replaces the file $1 by what a command prints, unless that fails.
gl_keep_output() {
    local gl_temporary=$gl_kept/$gl_start_dir_prefix${1##*/}.$BASHPID
    "${@:2}" >"$gl_temporary" && mv -fT -- "$gl_temporary" "$1" && return
    rm -f -- "$gl_temporary"
    return 1
}
