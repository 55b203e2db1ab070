# What a node knows of the profile's skip_hosts.

declare -A gl_unwanted=()

# Succeeds if one of the names is in the list.
gl_is_listed() {
    local gl_each
    if ((${#gl_unwanted[@]} == 0)); then
        # Only an address still has dots, and gl_shorten makes the same of them.
        for gl_each in "${gl_skip_hosts[@]//./_}"; do
            gl_unwanted[$gl_each]=1
        done
    fi
    for gl_each in "$@"; do
        gl_shorten "$gl_each"
        [[ -n $gl_each && -n ${gl_unwanted[${gl_name,,}]} ]] && return 0
    done
    return 1
}

gl_name_marks() {
    gl_mark_prefix=$gl_sandbox/$gl_start_dir_prefix$gl_launch.skipped.
}

# Tells the leader not to wait for us: it may know this host by a name that is not listed. $1 sets apart the tasks
# of one host, and further fields may follow.
gl_leave_mark() {
    gl_name_marks
    gl_begin_record "$gl_mark_prefix$gl_node$1" "alias=$gl_alias" "${@:2}" "node=$gl_node"
}
