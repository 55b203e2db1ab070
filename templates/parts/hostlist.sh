# Host ranges such as nid[001-004,007]. Done here because a container has no scontrol.

gl_hosts=()

# Adds the hosts of the list $1 to gl_hosts.
gl_expand_hosts() {
    local gl_rest=$1 gl_item='^(([^],[]|\[[^]]*\])+),?(.*)$'
    while [[ $gl_rest =~ $gl_item ]]; do
        gl_rest=${BASH_REMATCH[3]}
        gl_expand_one_range "${BASH_REMATCH[1]}"
    done
}

gl_expand_one_range() {
    local gl_pattern='^([^[]*)\[([0-9,-]+)\](.*)$' gl_span gl_first gl_number gl_padded
    if [[ ! $1 =~ $gl_pattern ]]; then
        gl_hosts+=("$1")
        return
    fi
    local gl_before=${BASH_REMATCH[1]} gl_spans=${BASH_REMATCH[2]} gl_after=${BASH_REMATCH[3]}
    for gl_span in ${gl_spans//,/ }; do
        [[ $gl_span =~ ^[0-9]+(-[0-9]+)?$ ]] || continue
        gl_first=${gl_span%-*}
        for ((gl_number = 10#$gl_first; gl_number <= 10#${gl_span#*-}; gl_number++)); do
            printf -v gl_padded '%0*d' "${#gl_first}" "$gl_number"
            gl_expand_one_range "$gl_before$gl_padded$gl_after"
        done
    done
}

# Prints its arguments as a folded list.
gl_fold_hosts() {
    local gl_each gl_folded='' gl_prefix='' gl_spans='' gl_first='' gl_last='' gl_next gl_stem gl_digits
    while IFS= read -r gl_each; do
        gl_stem=$gl_each gl_digits=''
        [[ $gl_each =~ ^(.*[^0-9])([0-9]{1,15})$ ]] && gl_stem=${BASH_REMATCH[1]} gl_digits=${BASH_REMATCH[2]}
        if [[ -n $gl_digits && -n $gl_last && $gl_stem == "$gl_prefix" ]]; then
            printf -v gl_next '%0*d' "${#gl_first}" $((10#$gl_last + 1))
            if [[ $gl_digits != "$gl_next" ]]; then
                gl_close_span
                gl_first=$gl_digits
            fi
        else
            gl_close_range
            gl_prefix=$gl_stem gl_first=$gl_digits
        fi
        gl_last=$gl_digits
    done < <(printf '%s\n' "$@" | LC_ALL=C sort -V | uniq)
    gl_close_range
    printf '%s\n' "${gl_folded#,}"
}

gl_close_span() {
    gl_spans+=,$gl_first
    [[ $gl_first == "$gl_last" ]] || gl_spans+=-$gl_last
}

gl_close_range() {
    [[ -n $gl_prefix ]] || return 0
    gl_close_span
    gl_spans=${gl_spans#,}
    [[ $gl_spans == *[,-]* ]] && gl_spans="[$gl_spans]"
    gl_folded+=,$gl_prefix$gl_spans
    gl_spans=''
}
