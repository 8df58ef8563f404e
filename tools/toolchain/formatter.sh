#!/bin/sh
# Written by dshbridge. Runs the Go formatter of this name, without the task's cache of modules.
name=${0##*/}
here=${0%/*}
for argument do
	shift
	case /$argument/ in */.dshbridge-cache/*)
		set -- "$@" "$here" # a folder without Go files: with no argument it would read standard input
		continue
	esac
	if [ -d "$argument/.git/.dshbridge-cache" ] || [ -d "$argument/.dshbridge-git" ] || [ -d "$argument/.dshbridge-cache" ]; then
		set -- "$@" "$here"
		for entry in "${argument%/}"/* "${argument%/}"/.[!.]*; do
			case $name:${entry##*/} in
			*:.git | *:.dshbridge-git | *:.dshbridge-cache | *:.*.go | gofumpt:vendor | gofumpt:testdata) ;;
			*.go) set -- "$@" "${entry#./}" ;;
			*) [ -d "$entry" ] && [ ! -L "$entry" ] && set -- "$@" "$entry" ;;
			esac
		done
	else
		set -- "$@" "$argument"
	fi
done
IFS=:
for folder in $PATH; do
	if [ -x "$folder/$name" ] && ! cmp -s "$0" "$folder/$name"; then
		exec "$folder/$name" "$@"
	fi
done
echo "$name: command not found" >&2
exit 127
