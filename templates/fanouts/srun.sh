# Fan-out through Slurm's srun: one task on each node of the allocation.

gl_list_hosts() {
    [[ -n ${SLURM_JOB_ID:-${SLURM_JOBID-}} ]] && gl_expand_hosts "${SLURM_JOB_NODELIST:-${SLURM_NODELIST-}}"
}

gl_fan_out() {
    # A step has all of the job's CPUs on each node, unless it inherits a share per task. (Asking for them
    # with --cpus-per-task fails where nodes differ, or where the job runs one thread per core.)
    unset SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_TRES_PER_TASK SLURM_EXACT SLURM_NTASKS_PER_CORE \
        SLURM_NTASKS_PER_SOCKET SLURM_NTASKS_PER_GPU SLURM_DISTRIBUTION SLURM_LABELIO
    # Slurm 20.11.0 to 20.11.2 need to be told so; older ones would refuse the option.
    export SLURM_WHOLE=1
    gl_try_options gl_srun "${gl_srun_options[@]}"
}

# --no-kill, --wait and --kill-on-bad-exit keep the other nodes running when one dies, ends or fails.
# Of two --exclude options, srun takes the last.
gl_srun() {
    local IFS=,
    srun --nodes="${#gl_hosts[@]}" --ntasks="${#gl_hosts[@]}" --ntasks-per-node=1 --cpu-bind=none --export=ALL \
        --no-kill --wait=0 --kill-on-bad-exit=0 "$@" ${gl_skipped[0]:+"--exclude=${gl_skipped[*]}"} \
        "${gl_node_command[@]}"
}

gl_alert_remote_nodes() {
    scancel --signal=URG "$gl_batch_job"
}

gl_identify_node() {
    gl_alias=${SLURMD_NODENAME-}
}
