#!/bin/bash
# Stands in for the real script: a gzip file of several members whose first line names the node.
# shellcheck source-path=SCRIPTDIR source=lab-standin.sh
. /usr/bin/lab-standin.sh
node=${LAB_NODE:-gpu-0000}

begin_gpu_work bug-report "$@"
output=nvidia-bug-report.log
safe=
while [ $# -gt 0 ]; do
    case $1 in
        -o | --output-file) output=$2; shift ;;
        --safe-mode) safe=1 ;;
    esac
    shift
done
if has_fault report-fail; then
    echo "ERROR: Working directory is not writable" >&2
    exit 1
fi

compress=(gzip -1)
if has_fault no-gzip; then compress=(cat); else output=$output.gz; fi

echo "Running nvidia-bug-report.sh..."
{ echo "bug report of $node"; echo "NGC_API_KEY=CANARY-bug-report"; dmesg; } | "${compress[@]}" > "$output"
if [ -z "$safe" ]; then
    LAB_IN_BUG_REPORT=1 nvidia-smi > /dev/null
    # Like the real script, it finds the InfiniBand tools whatever PATH it was given.
    [ -x /usr/bin/ibnetdiscover ] && /usr/bin/ibnetdiscover > /dev/null
    has_fault report-hang && sleep 900
fi
record reports-run "$node"
take_time report-seconds
if [ -e /run/lab/report.gz ] && ! has_fault no-gzip; then
    cat /run/lab/report.gz
else
    echo "End of NVIDIA bug report log file." | "${compress[@]}"
fi >> "$output"
echo " complete."
