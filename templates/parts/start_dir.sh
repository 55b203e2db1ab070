# Each payload starts in a directory of its own, because the glidein moves its tokens out of the one it starts in.

gl_copy_limit=$((16 * 1024 * 1024))

gl_make_start_dir() {
    local gl_base gl_inputs=$gl_work_dir
    # blahp's temporary home can be on the head's local disk.
    [[ -d $gl_inputs ]] || gl_inputs=$gl_sandbox
    # The glidein reads its proxy again from time to time, and only the original gets renewed.
    if [[ ${X509_USER_PROXY-} == [^/]* && -f $gl_inputs/$X509_USER_PROXY ]]; then
        export X509_USER_PROXY=$gl_inputs/$X509_USER_PROXY
    fi
    for gl_base in "$gl_inputs" "$gl_sandbox" "${TMPDIR:-/tmp}" /tmp; do
        gl_start_dir=$gl_base/$gl_start_dir_prefix$gl_run.$$
        mkdir -- "$gl_start_dir" 2>/dev/null || continue
        # Outside the sandbox, nothing else keeps other users from the tokens.
        [[ $gl_base == "$gl_inputs" || $gl_base == "$gl_sandbox" ]] || chmod 700 -- "$gl_start_dir"
        gl_place_inputs "$gl_inputs" && return
        gl_remove_start_dir
    done
    gl_record "note=no starting directory could be made; the payload starts in $gl_inputs"
    gl_start_dir=$gl_inputs
}

# Small files are copied. Folders and large files are linked, which spares a hundred copies.
gl_place_inputs() {
    local gl_each gl_size gl_index=0 gl_files=() gl_copies=() gl_links=()
    gl_placed=()
    for gl_each in "$1"/* "$1"/.[!.]*; do
        case ${gl_each##*/} in
            "$gl_nodes_folder" | "$gl_job_stdout" | "$gl_job_stderr" | "$gl_start_dir_prefix"* | home_bl_*) continue ;;
        esac
        if [[ -f $gl_each && -r $gl_each ]]; then
            gl_files+=("$gl_each")
        elif [[ -e $gl_each ]]; then
            gl_links+=("$gl_each")
        else
            continue
        fi
        gl_placed+=("$gl_start_dir/${gl_each##*/}")
    done
    if ((${#gl_files[@]})); then
        for gl_size in $(stat -L -c %s -- "${gl_files[@]}"); do
            ((gl_size > gl_copy_limit)) && gl_links+=("${gl_files[gl_index]}") || gl_copies+=("${gl_files[gl_index]}")
            gl_index=$((gl_index + 1))
        done
    fi
    # Where a copy fails, as on a full disk, a link still serves.
    if ((gl_index != ${#gl_files[@]})) ||
        { ((${#gl_copies[@]})) && ! cp -L -t "$gl_start_dir" -- "${gl_copies[@]}"; }; then
        ln -sf -t "$gl_start_dir" -- "${gl_files[@]}" || return 1
    fi
    ((${#gl_links[@]} == 0)) || ln -sf -t "$gl_start_dir" -- "${gl_links[@]}"
} 2>/dev/null

# Takes the tokens away again. Whatever the payload itself left there stays.
gl_remove_start_dir() {
    [[ ${gl_start_dir##*/} == "$gl_start_dir_prefix"* ]] || return 0
    rm -fd -- "${gl_placed[@]}" "$gl_start_dir"
} 2>/dev/null
