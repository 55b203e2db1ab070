# What the batch system says of the job: its id, its hosts and its deadline.

gl_read_batch_job() {
    gl_batch_job=${SLURM_JOB_ID:-${SLURM_JOBID:-${PBS_JOBID-}}}
}

# Sets gl_hosts from the profile's host file, or else from PBS or Slurm.
gl_list_allocation() {
    if [[ -n $gl_hostfile ]]; then
        gl_read_hostfile "$gl_hostfile"
    elif [[ -r ${PBS_NODEFILE-} ]]; then
        gl_read_hostfile "$PBS_NODEFILE"
    else
        gl_expand_hosts "${SLURM_JOB_NODELIST:-${SLURM_NODELIST-}}"
    fi
}

# PBS repeats a host once per core. Takes each once, and notes in gl_first_slots where it first stood.
gl_read_hostfile() {
    local gl_line gl_slot_number=0 gl_pattern='^[^A-Za-z0-9#]*([A-Za-z0-9][A-Za-z0-9_.-]*)'
    local -A gl_listed=()
    while IFS= read -r gl_line || [[ -n $gl_line ]]; do
        [[ $gl_line =~ $gl_pattern ]] || continue
        if [[ -z ${gl_listed[${BASH_REMATCH[1],,}]} ]]; then
            gl_listed[${BASH_REMATCH[1],,}]=1
            gl_hosts+=("${BASH_REMATCH[1]}")
            gl_first_slots+=("$gl_slot_number")
        fi
        gl_slot_number=$((gl_slot_number + 1))
    done <"$1"
}

# Sets gl_deadline where it is known, and gl_stop_at if the profile stops the payloads before it.
gl_find_deadline() {
    local gl_end
    gl_deadline=${GLIDEIN_DEADLINE:-${SLURM_JOB_END_TIME-}}
    if [[ -z $gl_deadline && ${PBS_WALLTIME-} =~ ^[1-9][0-9]*$ ]]; then
        gl_deadline=$((gl_launched + PBS_WALLTIME))
    elif [[ -z $gl_deadline && -n ${SLURM_JOB_ID-} ]] && ((gl_stop_early_seconds)); then
        # Slurm before 23.02 does not put it into the environment.
        gl_end=$(SLURM_TIME_FORMAT=%s timeout 20 squeue --noheader --jobs="$SLURM_JOB_ID" --format=%e 2>/dev/null)
        gl_deadline=${gl_end// /}
    elif [[ -z $gl_deadline && -n ${PBS_JOBID-} && (-n $gl_leads || $gl_stop_early_seconds != 0) ]]; then
        # PBS Pro has no variable for it, and its message at the limit goes to a file that does not return.
        gl_end=$(timeout 10 qstat -f "$PBS_JOBID" 2>/dev/null)
        if [[ $gl_end =~ Resource_List.walltime\ =\ ([0-9]+):([0-9]+):([0-9]+) ]]; then
            gl_end=$((10#${BASH_REMATCH[1]} * 60 + 10#${BASH_REMATCH[2]}))
            gl_deadline=$((gl_launched + gl_end * 60 + 10#${BASH_REMATCH[3]}))
        fi
    fi
    [[ $gl_deadline =~ ^[1-9][0-9]{8,10}$ ]] || gl_deadline=''
    ((gl_stop_early_seconds)) || return 0
    if [[ -n $gl_deadline ]] && ((gl_deadline - gl_stop_early_seconds > gl_now)); then
        gl_stop_at=$((gl_deadline - gl_stop_early_seconds))
    elif [[ -n $gl_leads ]]; then
        gl_warn "the deadline is unknown or too near, so stop_early_seconds has no effect"
    fi
}

gl_check_deadline() {
    [[ -n $gl_stop_at ]] && ((gl_now >= gl_stop_at)) && : "${gl_stop_reason:=deadline}"
}
