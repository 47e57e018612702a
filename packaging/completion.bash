# SPDX-License-Identifier: BSD-3-Clause
# Bash completion for sode, sode_tgt, sode_bench and sode_rpc. All that it offers comes from their
# --help. Where it offers nothing, bash completes a file's name.

# _sode_names HELP: the commands, suites or methods that it lists, a line each.
_sode_names() {
	sed -nE 's/^ {2,4}([a-z][a-z0-9_]*( [a-z]+)?)( .*)?$/\1/p' <<< "$1"
}

# _sode_options HELP: each long option that it lists, and then any name of its value.
_sode_options() {
	sed -nE 's/^ {1,7}(-.*)/\1/; T; s/\s{2,}[^< ].*//; p' <<< "$1" \
		| grep -oE -- '--[a-z][a-z0-9-]*( +[A-Z<{])?'
}

_sode() {
	local program=${1/#\~/$HOME} current=$2 previous=$3 help names command='' word offers=''
	COMPREPLY=()
	help=$("$program" --help 2> /dev/null) || return
	names=$(_sode_names "$help")

	# Options may stand anywhere, and a command may have two words.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		word=${command:+$command }$word
		if [[ $'\n'$names$'\n' == *$'\n'"$word"[$' \n']* ]]; then
			command=$word
		fi
	done
	if [[ -n $command ]]; then
		# shellcheck disable=SC2086 # Its words come from the help.
		help=$("$program" $command --help 2> /dev/null)
	fi

	if [[ $previous == = || $(_sode_options "$help") == *"$previous "* && $previous == --* ]]; then
		return
	elif [[ $current == -* ]]; then
		offers=$(_sode_options "$help" | cut -d ' ' -f 1)
	else
		offers=$(sed -nE "s/^${command:+$command }(\\S+).*/\\1/p" <<< "$names")
	fi
	mapfile -t COMPREPLY < <(compgen -W "$(sort -u <<< "$offers")" -- "$current")
}

complete -o default -F _sode sode sode_tgt sode_bench sode_rpc
