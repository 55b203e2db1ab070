# Where the job's files are, and what to run.

gl_absolute() {
    [[ $1 == /* ]] && gl_path=$1 || gl_path=$PWD/${1#./}
}

# The sandbox is the directory that holds the job's stdout. Under blahp the working directory is not it, but a
# temporary home that is deleted unreturned at the time limit. $0 alone proves nothing: jobs may share it.
gl_find_sandbox() {
    local gl_each gl_stdout=''
    [[ -f /proc/$$/fd/1 ]] && gl_stdout=$(readlink "/proc/$$/fd/1")
    # Under another launcher, stdout is a node's file.
    [[ ${gl_stdout%/*} == */"$gl_nodes_folder" ]] && gl_stdout=${gl_stdout%/*/*}/$gl_job_stdout
    [[ $gl_stdout == */"$gl_job_stdout" ]] || gl_stdout=''
    for gl_each in "${gl_stdout%/*}" "${gl_self%/*}" "$PWD" "${1%/*}"; do
        # A parent glidein copies everything, the job's stdout too, into a directory for each of its children.
        [[ $gl_each =~ ^(.*)/glidein_dir[0-9]+$ ]] && gl_each=${BASH_REMATCH[1]}
        if [[ $gl_each == /* && -f $gl_each/$gl_job_stdout ]]; then
            gl_sandbox=$gl_each
            return
        fi
    done
    gl_sandbox=$PWD
    [[ $PWD =~ ^(.*)/glidein_dir[0-9]+$ ]] && gl_sandbox=${BASH_REMATCH[1]}
}

gl_make_folder() {
    mkdir -p -- "$gl_folder"
    # What arrived with the job has the site's umask, and returned files keep their modes.
    chmod 755 -- "$gl_folder"
    [[ -f $gl_folder/$gl_starter_file ]] && chmod 644 -- "$gl_folder/$gl_starter_file"
} 2>/dev/null

# Sets gl_payload from our own arguments.
gl_choose_payload() {
    local gl_each
    if [[ $1 == -- ]]; then
        shift
    elif [[ $1 == -* ]]; then
        for gl_each in "$gl_sandbox" "$PWD" "${gl_self%/*}"; do
            [[ -f $gl_each/$gl_startup_script ]] && break
        done
        if [[ ! -f $gl_each/$gl_startup_script ]]; then
            gl_warn "$gl_startup_script is not in $gl_sandbox: the entry must name it in transfer_input_files"
            exit 127
        fi
        set -- "$gl_each/$gl_startup_script" "$@"
    elif [[ $1 != */* && -f $1 ]]; then
        set -- "./$1" "${@:2}"
    fi
    if (($# == 0)); then
        gl_warn "usage: ${gl_self##*/} GLIDEIN-OPTIONS... | PATH ARGUMENTS... | -- COMMAND..."
        exit 2
    fi
    gl_payload=("$@")
    [[ $1 == */* && -f $1 ]] || return 0
    # The payload starts in another directory.
    gl_absolute "$1"
    gl_payload[0]=$gl_path
    # File transfer can drop the run bit.
    [[ -x $1 ]] || chmod u+x -- "$1" 2>/dev/null || gl_payload=(bash "${gl_payload[@]}")
}
