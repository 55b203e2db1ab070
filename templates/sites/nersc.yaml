# Works whether or not the site's blah_job_wrapper has run srun already. Where that wrapper does not start the
# container, add:  wrapper: [shifter, --image=YOUR_IMAGE]
description: NERSC (Perlmutter), through srun, or under the site's own srun and shifter
fanout: srun
