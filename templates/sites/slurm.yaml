description: Any Slurm cluster, one glidein per node through srun
fanout: srun
