# Works out which role this process has.

gl_main() {
    gl_reset_shell
    gl_absolute "$0"
    gl_self=$gl_path
    exec {gl_stderr_fd}>&2
    gl_set_umask_aside
    gl_read_clock
    gl_launched=$gl_now
    gl_host=$(uname -n) || gl_host=$HOSTNAME
    if [[ $1 == --as-node ]]; then
        gl_act_as_node "${@:2}"
    else
        gl_act_for_job "$@"
    fi
}

gl_act_as_node() {
    gl_role=node gl_sandbox=$1 gl_work_dir=$2 gl_folder=$1/$gl_nodes_folder gl_payload=("${@:4}")
    gl_trap_signals node
    gl_name_launch "$3"
    gl_identify_node
    gl_shorten "$gl_host"
    gl_node=$gl_name
    gl_run_node
    # The record has the payload's code. A fan-out that saw a failure might stop the other nodes.
    exit 0
}

gl_act_for_job() {
    gl_trap_signals
    gl_shorten "$gl_host"
    gl_node=$gl_name gl_work_dir=$PWD
    gl_batch_job=${SLURM_JOB_ID:-${SLURM_JOBID-}} gl_deadline=${SLURM_JOB_END_TIME-}
    gl_find_sandbox "$@"
    gl_folder=$gl_sandbox/$gl_nodes_folder
    # First of all: without the folder, HTCondor holds the job.
    [[ -d $gl_folder && -w $gl_folder ]] || gl_make_folder
    gl_choose_payload "$@"
    if [[ $gl_fanout != local ]] && gl_detect_site_fan_out; then
        gl_role=task
        gl_run_task
    else
        gl_role='head'
        gl_run_head
    fi
}
