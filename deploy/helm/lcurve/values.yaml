# The image built from deploy/Dockerfile, with its tag. Required.
image: ""
imagePullPolicy: IfNotPresent
# Names of Secrets for a private registry.
imagePullSecrets: []

# The text of the sweep file: --set-file sweep=sweep.toml. Its relative paths count from the top
# of the volume, which is mounted at /data. Without a sweep, no launcher is started.
sweep: ""

storage:
  # The claim that the chart makes. `helm uninstall` keeps it.
  size: 20Gi
  storageClass: ""
  # A claim of your own, in place of that one.
  existingClaim: ""
  # Or no volume at all: a Secret whose keys (AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY,
  # AWS_ENDPOINT_URL...) become the launcher's environment. The sweep then uses s3:// paths.
  s3Secret: ""

workers:
  replicas: 2
  # Each thread runs one fit at a time, and is given one CPU.
  threads: 1
  # Dask's limit for each worker. Its Pod gets 256 MiB more, for the process that watches it.
  memoryGiB: 4
  # Workers make way for the launcher, and for any other Pod. This makes a PriorityClass, which
  # takes rights over the whole cluster. Without them, set it to false.
  lowPriority: true
  nodeSelector: {}
  tolerations: []

scheduler:
  cpu: 1
  memory: 2Gi
  nodeSelector: {}
  tolerations: []

launcher:
  cpu: 1
  memory: 4Gi
  # How often to start again after passing trouble. Evictions are not counted.
  retries: 20
  # Also fit again the cells that failed in an earlier run.
  retryFailed: false
  nodeSelector: {}
  tolerations: []

# An idle Pod on the volume, for copying data in and for `lcurve summary` and `lcurve report`.
# It is scheduled like the launcher, since the two must share a node.
files:
  enabled: true
  memory: 2Gi

tls:
  # A Secret with ca.crt, tls.crt and tls.key, in place of the one the chart generates.
  existingSecret: ""

networkPolicy:
  # NetworkPolicy peers, such as JupyterHub's notebooks, that may also reach the scheduler.
  # They still need the certificate.
  clients: []

# Set all three to null where the cluster assigns ids itself, as OpenShift does.
user:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
