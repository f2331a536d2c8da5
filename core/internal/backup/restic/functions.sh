# The functions that a Job's script is made of. They need only what busybox has.
# The script ends with the status of the first step that fails.
set -fu
volume=${ORLOP_VOLUME:-/data} scratch=${TMPDIR:-/tmp} child=

# The shell is the pod's first process, so it has to pass the signal on. restic then removes its lock.
trap 'kill $child; wait $child; exit 143' TERM

read -r password <&4
exec 4<&-

# Descriptor 3 is the pod's log, also while a step's output goes to a file.
exec 3>&1

if [ -n "${ORLOP_CA_BUNDLE:-}" ]; then
	export RESTIC_CACERT="$scratch/ca.pem"
	printf '%s\n' "$ORLOP_CA_BUNDLE" >"$RESTIC_CACERT"
fi

run() {
	RESTIC_PASSWORD_FILE=/dev/fd/4 restic ${ORLOP_OPTIONS:-} "$@" 4<<-END &
		$password
	END
	child=$!
	if [ "$1" = restore ]; then watch_restore $child >/dev/null 2>&1 & fi
	wait $child
}

# report_busy keeps the host from taking a step that prints no progress for one that hangs.
report_busy() { echo '{"message_type":"busy"}' >&3; }

# watch_restore reports while restic's plan grows, or while it reads: it counts a large file only once it has compared
# all of it. Whole MiB leave out what it reads to keep its lock.
watch_restore() {
	before=0
	while sleep 2 3>&- && kill -0 "$1"; do
		read -r _ bytes_read <"/proc/$1/io" || bytes_read=0
		now=$((bytes_read / 1048576 + $(stat -c %s "$scratch/plan" || echo 0)))
		[ $now = $before ] || report_busy
		before=$now
	done
}

# plan_restore writes what a restore would do into the file plan. Status lines would make that grow while restic hangs.
plan_restore() {
	RESTIC_PROGRESS_FPS=0.000001 run restore --json -vv --dry-run "$@" >"$scratch/plan"
}

# refuse ends the Job with a fault that another try would not cure.
refuse() {
	printf '%s\n' "$*" >&2
	exit 20
}

# `restic unlock` removes a lock of this host name only if its process id is unused. All pods of a task have one
# name and count from 1, so the work must get an id that neither unlock nor its threads will have in the next pod.
skip_process_ids() {
	count=0
	while [ $count -lt 300 ]; do
		(:)
		count=$((count + 1))
	done
}

refuse_other_journals() {
	other=$(find "$volume" -maxdepth 1 -name '.orlop-restore-????????????' ! -name "$1") || return
	[ -z "$other" ] || refuse "an earlier restore was cut off, and the files that it lists in ${other##*/} may be" \
		"half written; remove them and that list, or restore with Overwrite"
}

report_if_occupied() {
	refuse_other_journals none || return
	found=$(find "$volume" ! -type d -print -quit) || return
	[ -z "$found" ] || echo '{"message_type":"occupied"}'
}

# end_unless_listed prints what a snapshot has of some paths. If that is nothing, there is nothing to restore.
end_unless_listed() {
	run ls --json "$@" >"$scratch/listing" || return
	grep '"struct_type":"node"' "$scratch/listing" || exit 0
}

# restore passes if all that failed is what the volume cannot keep, such as owners on a blob container.
restore() {
	unsupported='"message":"(lchown|chmod|symlink|mknod|xattr\.|failed to restore timestamp).*'
	unsupported=$unsupported'(not permitted|not supported|not implemented)"},"during"'
	mkfifo "$scratch/pipe"
	tee "$scratch/errors" <"$scratch/pipe" >&2 &
	copier=$!
	run restore --json "$@" 2>"$scratch/pipe"
	status=$?
	wait $copier
	if [ $status = 1 ] && grep -q '^{"message_type":"exit_error".*There were [0-9]* errors' "$scratch/errors" &&
		! grep '^{"message_type":"error"' "$scratch/errors" | grep -qvE "$unsupported"; then
		return 0
	fi
	return $status
}

# each_path calls a function for each line of a journal, which is a path in the escapes of printf %b.
each_path() {
	count=0
	while IFS= read -r name; do
		count=$((count + 1))
		[ $((count % 100)) != 0 ] || report_busy
		case $name in *\\*) name=$(printf '%bx' "$name") && name=${name%x} ;; esac
		[ -d "$volume$name" ] && [ ! -L "$volume$name" ] && continue
		if [ -e "$volume$name" ] || [ -L "$volume$name" ]; then "$1" "$name" || return; fi
	done
}

remove_path() { rm -f "$volume$1"; }

# restic would remove a file to make room for a folder.
refuse_path() { refuse "$1 is a folder in the backup and not in the volume; move it away, or restore with Overwrite"; }

# items_to_write turns the output of a dry run into the lines of a journal.
items_to_write() {
	sed -n -e 's/^{"message_type":"verbose_status","action":"\(restored\|updated\)","item":"//' -e 't item' -e d \
		-e ':item' -e 's/","size":[0-9]*}$//' -e 's/\\\\/\\0134/g' -e 's/\\"/"/g' -e 's/\\u00/\\x/g' \
		-e 's/\\u2028/\\0342\\0200\\0250/g' -e 's/\\u2029/\\0342\\0200\\0251/g' -e p
}

# begin_journal lists in the volume the files that are about to be added. After a crash any of them may be half
# written, which restic would take for a file to keep. So the next try removes them first.
# The tenant can put a link in the journal's place, so nothing that is read from it is ever written back.
begin_journal() {
	journal=$volume/$1
	shift
	refuse_other_journals "${journal##*/}" || return
	if [ -L "$journal" ] || { [ -e "$journal" ] && [ ! -f "$journal" ]; }; then
		refuse "${journal##*/} in the volume is not a plain file; remove it, or restore with Overwrite"
	elif [ -e "$journal" ]; then
		echo '{"message_type":"resumed"}'
		# A last line that was cut short must not become the name of another file.
		cat "$journal" >"$scratch/listed" && each_path remove_path <"$scratch/listed" &&
			echo ' (end of an earlier try)' >>"$journal" || return
	fi
	plan_restore "$@" && items_to_write <"$scratch/plan" >"$scratch/new" && each_path refuse_path <"$scratch/new" &&
		cat "$scratch/new" >>"$journal" && sync "$journal"
}

# begin_overwriting leaves a journal that stands for all files, so that no later restore keeps one that is half written.
begin_overwriting() {
	journal=$volume/$1
	rm -f "$journal" && echo ' (any file of the backup)' >"$journal" && sync "$journal"
}

# keeping_time runs a command, and puts back the time that a restore has given the volume's root, if the volume can.
keeping_time() {
	touch -r "$volume" "$scratch/time" && "$@" || return
	touch -r "$scratch/time" "$volume" 2>/dev/null || true
}

end_journal() { keeping_time rm "$journal"; }

mark_written() { echo ' (all written)' >>"$journal"; }

# end_if_written keeps a restore that is repeated during its read-back from undoing what pods have written since.
end_if_written() {
	[ -f "$volume/$1" ] && [ "$(tail -n 1 "$volume/$1")" = ' (all written)' ] || return 0
	if grep -q ' (end of an earlier try)$' "$volume/$1"; then echo '{"message_type":"resumed"}'; fi
	exit 0
}

# list_differing lists the files that lack the snapshot's bytes. Folders and links are always planned, with no size.
list_differing() {
	plan_restore "$@" || return
	grep -v '"size":0}$' "$scratch/plan" | items_to_write >"$scratch/differing"
}

differs() { echo '{"message_type":"differs"}'; }

compare() { list_differing "$@" && if [ -s "$scratch/differing" ]; then differs; fi; }

# check_journal removes the journal if each file that it lists has the snapshot's bytes.
check_journal() {
	journal=$volume/$1
	shift
	[ -e "$journal" ] || return 0
	list_differing "$@" && sort -u "$journal" >"$scratch/listed" &&
		sort "$scratch/listed" "$scratch/differing" >"$scratch/both" || return
	if [ -n "$(uniq -d "$scratch/both" | head -n 1)" ]; then differs; else end_journal; fi
}

remove_journals() { keeping_time find "$volume" -maxdepth 1 -name '.orlop-restore-????????????' -exec rm {} \; ; }
