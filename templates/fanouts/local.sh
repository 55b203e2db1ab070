# Pretend nodes on this machine, for trying things out.

gl_list_hosts() {
    gl_expand_hosts "node[001-$gl_nodes]"
}

gl_fan_out() {
    local gl_each
    for gl_each in "${gl_hosts[@]}"; do
        GLIDEIN_PRETEND_HOST=$gl_each gl_spawn "${gl_node_command[@]}"
    done
    gl_wait_for_all
}

gl_identify_node() {
    gl_host=${GLIDEIN_PRETEND_HOST:-$gl_host}
    unset GLIDEIN_PRETEND_HOST
}
