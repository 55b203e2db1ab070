description: Any PBS or Slurm cluster, through mpiexec (Cray PALS, MPICH or Open MPI)
fanout: mpiexec
