#!/bin/bash
# Runs one sweep in one Slurm allocation: the scheduler and launcher here, and a worker per task.
# With lcurve's environment active, from a folder that every node can read:
#
#   sbatch --ntasks=64 --mem-per-cpu=4G deploy/slurm/sweep.sbatch sweep.toml [options of lcurve run]
#
# Memory is not set below, since Slurm refuses a second way of giving it, such as --mem.
# Submitting it again resumes, and so does a requeue. LCURVE_INTERFACE names a network, as in ib0.
# LCURVE_LAUNCHER_MB is the memory that this node's workers leave to the launcher and scheduler.
#
#SBATCH --job-name=lcurve
#SBATCH --ntasks=16
#SBATCH --cpus-per-task=1
#SBATCH --time=04:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=B:USR1@60
set -euo pipefail

sweep=${1:?Give the sweep file: sbatch sweep.sbatch sweep.toml}
shift

# Submitted from inside another job, this one inherits that job's memory and binding to cores.
# srun refuses two ways of giving memory, and cores that are not this job's.
unset "${!SLURM_CPU_BIND@}" SLURM_MEM_PER_GPU
case $(scontrol show job "$SLURM_JOB_ID" || true) in
    *MinMemoryCPU=*) unset SLURM_MEM_PER_NODE ;;
    *"MinMemoryNode=0 "*) unset SLURM_MEM_PER_NODE SLURM_MEM_PER_CPU ;;
    *MinMemoryNode=*) unset SLURM_MEM_PER_CPU ;;
esac

export LCURVE_LAUNCHER_MB=${LCURVE_LAUNCHER_MB:-1536} LCURVE_LAUNCHER_NODE=$SLURMD_NODENAME

# One task: a worker with an equal share of what the job has on its node.
worker() {
    local threads=${SLURM_CPUS_PER_TASK:-1} limit=auto
    local megabytes=${SLURM_MEM_PER_NODE:-$((${SLURM_MEM_PER_CPU:-0} * SLURM_CPUS_ON_NODE))}
    if ((megabytes > 0)); then
        if [[ $SLURMD_NODENAME == "$LCURVE_LAUNCHER_NODE" ]]; then
            megabytes=$((megabytes - LCURVE_LAUNCHER_MB))
        fi
        if ((megabytes < SLURM_CPUS_ON_NODE)); then
            echo "The launcher's $LCURVE_LAUNCHER_MB MB leave workers no memory. Ask for more." >&2
            exit 2
        fi
        limit=$((megabytes * threads / SLURM_CPUS_ON_NODE))MiB
    fi
    exec dask worker "$@" --nworkers 1 --nthreads "$threads" --memory-limit "$limit"
}
export -f worker

is_running() { [[ -n $1 ]] && kill -0 "$1" 2>/dev/null; }

# A signal's trap runs during `wait`, but not during a plain `sleep`.
pause() { sleep "$1" & wait $! || kill $! 2>/dev/null || true; }

# Workers leave when their scheduler does. Signalling srun instead would have them "Killed".
tidy_up() {
    kill "$scheduler" 2>/dev/null || true
    for _ in {1..40}; do
        if is_running "$workers"; then sleep 0.5; fi
    done
    kill "$workers" 2>/dev/null || true
    wait
    rm -rf "$private"
}

# Other people share this network, and a scheduler runs whatever it is sent. So the job makes a
# certificate that only its owner can read, and every connection must present it.
private=$(mktemp -d "$PWD/.lcurve-$SLURM_JOB_ID-XXXXXX")
log=dask-$SLURM_JOB_ID.log scheduler='' workers='' ending=''
trap tidy_up EXIT
trap 'ending=cancelled' TERM
trap 'ending=time' USR1
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 365 \
    -subj /CN=lcurve -keyout "$private/tls.key" -out "$private/tls.crt"
# Given as options, these would make `dask scheduler` refuse --interface.
export DASK_DISTRIBUTED__COMM__REQUIRE_ENCRYPTION=True
export DASK_DISTRIBUTED__COMM__TLS__CA_FILE="$private/tls.crt"
export DASK_DISTRIBUTED__COMM__TLS__{SCHEDULER,WORKER,CLIENT}__CERT="$private/tls.crt"
export DASK_DISTRIBUTED__COMM__TLS__{SCHEDULER,WORKER,CLIENT}__KEY="$private/tls.key"
cluster=(--scheduler-file "$private/scheduler.json")
server=(--protocol tls --no-dashboard --dashboard-address 127.0.0.1:0)
if [[ -n ${LCURVE_INTERFACE:-} ]]; then
    server+=(--interface "$LCURVE_INTERFACE")
fi

dask scheduler "${cluster[@]}" "${server[@]}" --port 0 &>>"$log" &
scheduler=$!
until [[ -s $private/scheduler.json ]]; do
    kill -0 "$scheduler"
    sleep 0.5
done

# With Dask's own setting, glibc hands back and faults in again every array that a fit allocates.
export MALLOC_TRIM_THRESHOLD_=268435456 MALLOC_MMAP_THRESHOLD_=33554432
srun --export=ALL --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" --kill-on-bad-exit=0 --wait=0 \
    --output="$log" --open-mode=append bash -c 'worker "$@"' worker "${cluster[@]}" "${server[@]}" &
workers=$!

lcurve run "$sweep" "${cluster[@]}" --wait-for-lease "$@" &
launcher=$!
while [[ -z $ending ]] && is_running "$launcher"; do
    if is_running "$workers" && is_running "$scheduler"; then pause 1; else ending=lost; fi
done

# The launcher stores what has finished before it ends.
trap '' TERM USR1
kill -TERM "$launcher" 2>/dev/null || true
status=0
wait "$launcher" || status=$?
if ((status == 143)) && [[ $ending == lost ]]; then
    echo "The workers or the scheduler have ended; see $log. Submit the job again to resume." >&2
    exit 3
elif ((status == 143)) && [[ $ending == time ]]; then
    echo "The time limit is near. Submit the job again to resume." >&2
    tidy_up
    # Slurm records TIMEOUT only for a job that it ends itself.
    trap - EXIT TERM
    sleep 300
fi
exit "$status"
