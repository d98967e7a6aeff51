apiVersion: v2
name: lcurve
description: A Dask scheduler, its workers, and a Job that runs one lcurve sweep on them
type: application
version: 0.3.0
# The launcher's podFailurePolicy is stable from this version on.
kubeVersion: ">=1.31.0-0"
