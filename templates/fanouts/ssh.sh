# Fan-out through plain ssh. The node's script travels on stdin, so nothing has to survive a remote shell's quoting.

# A node goes on if its connection drops.
gl_nodes_outlive_fan_out=1

gl_fan_out() {
    local gl_index gl_script
    gl_script=$(gl_print_node_script)
    for gl_index in "${!gl_hosts[@]}"; do
        gl_spawn gl_hold_on gl_start_by_ssh "${gl_positions[gl_index]:-$gl_index}" "${gl_hosts[gl_index]}"
    done
    gl_wait_for_all
}

gl_start_by_ssh() {
    gl_shorten "$2"
    if [[ ${gl_name,,} == "${gl_node,,}" ]]; then
        gl_start_node_here
    else
        printf '%s\n' "$gl_script" | gl_ssh "$2" node - "$1" "$2"
    fi
}

gl_alert_remote_nodes() {
    gl_alert_by_ssh
}
