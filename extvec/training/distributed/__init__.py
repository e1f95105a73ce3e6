"""Training one model on several machines, through mpi4py."""
