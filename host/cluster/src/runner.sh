# shellcheck shell=sh disable=SC2086,SC3013
# Runs a batch of commands in a container, for gather. Needs only sleep; mkdir, cat and rm as well
# where a command has a private folder.
#
# Arguments: NONCE TURN SHARED, then for each command SECONDS FLAGS REQUIRES OUTPUT COUNT WORD...
#   TURN   the process name that a runner takes as a lock while it uses this node's GPUs
#   FLAGS  t: has a private folder   p: leaves the container through a prefix
#          n: the pod has the node's PIDs   m: merges stderr   g: touches the GPU   i: intrusive
#   WORD   "=" and literal text, "@" and a path inside the private folder, or "*" for SHARED
nonce=$1 turn=$2 shared=$3
shift 3
folder=/tmp/gather-$nonce
command -v sleep >/dev/null || exit 127
exec 3<&0 4>&2 </dev/null 2>/dev/null

frame() { printf '\036%s %s\n' "$nonce" "$*"; }

# Lists the processes that we started. We lead their session, so orphans are found too.
find_started() {
    found=
    for stat in /proc/[0-9]*/stat; do
        read -r line <"$stat" || continue
        pid=${line%% *}
        set -- ${line##*) }
        case $pid:$1 in "$$":* | "$watcher":* | *:Z) continue ;; esac
        case " $$ $found " in *" $2 "*) ;; *) [ "$4" = $$ ] || continue ;; esac
        found="$found $pid"
    done
}

# Kills the processes that we started, and $1. If any survive SIGKILL, reports them and fails.
kill_started() {
    for pause in 0 0 1 1; do
        [ $pause = 0 ] || sleep 1
        find_started
        kill -9 $1 $found
        [ -n "$found" ] || return 0
        set --
    done
    for pid in $found; do
        name='' stack=''
        read -r name </proc/$pid/comm
        [ -r /proc/$pid/stack ] && while read -r _ call; do stack="$stack $call"; done </proc/$pid/stack
        frame "survivor process $pid ($name), kernel stack:${stack:- not readable}"
    done
    return 1
}

remove_folder() { [ ! -e "$folder" ] || rm -rf "$folder"; }

limited() {
    sleep "$1" >/dev/null &
    timer=$!
    shift
    (
        ("$@")
        status=$?
        kill -9 $timer
        exit $status
    ) &
    worker=$!
    if wait $timer; then
        outcome=timeout
        kill_started || stuck=1
    else
        wait $worker
        outcome="exit $?"
    fi
}

launch() {
    left=$count
    for word; do
        shift
        [ $left -gt 0 ] || continue
        left=$((left - 1))
        case $word in
            @*) set -- "$@" "$reach${word#?}" ;;
            \*) set -- "$@" "$shared" ;;
            *) set -- "$@" "${word#?}" ;;
        esac
    done
    case $flags:$reach in *t*:*/fd/5) exec 5<"$tmp" ;; esac
    [ "$output" = - ] || exec >&4
    case $flags in *m*) exec 2>&1 ;; *) exec 2>&4 ;; esac
    exec "$@" 3<&- 4>&-
}

# One OOM kill can end the whole container. Cached files do not count: the kernel drops them first.
# The host sends this paragraph only with a batch that has an intrusive command.
low_on_memory() {
    own=
    while read -r line; do case $line in 0::*) own=${line#0::} ;; esac; done </proc/self/cgroup
    set -- "/sys/fs/cgroup$own" max current ''
    [ -r "$1/memory.max" ] || set -- /sys/fs/cgroup/memory limit_in_bytes usage_in_bytes total_
    read -r limit <"$1/memory.$2" && read -r used <"$1/memory.$3" || return 1
    case $limit in max | ????????????????*) return 1 ;; esac
    while read -r key bytes; do
        case $key in "$4"active_file | "$4"inactive_file) used=$((used - bytes)) ;; esac
    done <"$1/memory.stat"
    outcome="memory $(((limit - used) / 1048576))"
    [ ${outcome#* } -lt 128 ]
}

# Two runs of gather take turns. The lock is this process's name, so it ends with the process and is
# seen from every container that has the node's PIDs. If both take it at once, both give way.
take_turn() {
    printf %s "$turn" >/proc/self/comm
    for other in /proc/[0-9]*; do
        { read -r name <$other/comm && [ "$name" = "$turn" ] && read -r line <$other/stat; } || continue
        set -- ${line##*) }
        case $other:$1 in "/proc/$$":* | *:Z) continue ;; esac
        printf sh >/proc/self/comm
        return 1
    done
    has_turn=1
}

run_command() {
    outcome=unmet
    [ "$requires" = - ] || [ -e "$requires" ] || return
    outcome=stuck
    case $flags:$stuck in *g*:1) return ;; esac
    outcome=occupied
    case $flags:$has_turn in *[gi]*:) take_turn || return ;; esac
    case $flags in *i*) low_on_memory && return ;; esac
    outcome=no-folder
    case $flags in *t*) (umask 077 && mkdir -p "$tmp" 2>&4) || return ;; esac
    # Outside a pod that has PIDs of its own, our PID would name some other process.
    case $flags in *p*n*) reach=/proc/$$/root$tmp ;; *p*) reach=/proc/self/fd/5 ;; *) reach=$tmp ;; esac
    limited "$seconds" launch "$@"
    [ "$output" != - ] || return
    # The output file is sent even after a timeout, because a partial file is still useful.
    ended=$outcome
    # A program that finds no gzip leaves off the .gz suffix. The host then compresses the file.
    [ ! -f "$tmp/$output" ] && [ -f "$tmp/${output%.gz}" ] && output=${output%.gz} && frame plain
    if [ -f "$tmp/$output" ]; then
        limited 3600 cat "$tmp/$output"
        [ "$outcome" = "exit 0" ] && outcome=$ended || outcome=unread
    elif [ "$ended" != timeout ]; then
        outcome="no-output ${ended#* }"
    fi
}

# Nothing runs until the host has seen us, so a request that it gave up on stays harmless.
frame hello
read -r _ <&3 || exit

# A closed connection ends no process, so this watcher does. The host sends a line to stop us, and
# stdin closes if the host is lost.
(
    read -r watcher _ </proc/self/stat
    read -r _ <&3 && asked=1 || asked=
    trap '' TERM PIPE
    kill -TERM -$$
    remove_folder && [ $asked ] && frame stopped
    kill_started $$
    remove_folder
) &
watcher=$!

number=0 stuck='' has_turn=''
while [ $# -gt 0 ]; do
    seconds=$1 flags=$2 requires=$3 output=$4 count=$5
    shift 5
    number=$((number + 1))
    tmp=$folder/$number
    run_command "$@"
    shift $count
    frame end >&4
    frame "end $outcome"
done
remove_folder && removed=clean || removed=dirty
kill -9 $watcher
# Without this wait, the watcher stays a zombie in a container whose PID 1 reaps no orphans.
wait $watcher
# Ends what the commands left running in the background.
trap '' TERM
kill -TERM -$$
frame "done $removed"
