# Fan-out through mpiexec, one rank per host. The three common ones spell their options differently, and each
# ends all ranks when one is killed unless it is told not to.

gl_fan_out() {
    local gl_placement gl_keep_going
    case $(mpiexec --version 2>&1) in
        *HYDRA* | *Intel*) gl_placement=(-ppn 1) gl_keep_going=(-disable-auto-cleanup) ;;
        *Open*) gl_placement=(--map-by ppr:1:node --bind-to none) gl_keep_going=(--enable-recovery) ;;
        *) gl_placement=(--ppn 1) gl_keep_going=(--cpu-bind none --no-abort-on-failure) ;;
    esac
    [[ -n $gl_hostfile ]] && gl_placement+=(--hostfile "$gl_hostfile")
    # Not all of them pass on the environment.
    # shellcheck disable=SC2119
    gl_write_node_script || gl_script_command=("${gl_node_command[@]}")
    gl_try_options gl_mpiexec "${gl_keep_going[@]}" "${gl_mpiexec_options[@]}"
}

# It takes its hosts from the scheduler, so the skipped ones need a rank too.
gl_mpiexec() {
    mpiexec -n $((${#gl_hosts[@]} + ${#gl_skipped[@]})) "${gl_placement[@]}" "$@" "${gl_script_command[@]}"
}

gl_alert_remote_nodes() {
    if [[ -n ${SLURM_JOB_ID-} ]]; then
        scancel --signal=URG "$SLURM_JOB_ID"
    elif [[ -z $gl_launch_file ]]; then
        # With no launch record to read, the nodes depend on what mpiexec makes of a TERM.
        gl_terminate_family "$gl_child_pid"
    fi
}
