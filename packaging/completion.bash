# bash completion for gpu-adopt. Commands and options are read from --help, so that it fits the installed release.
# shellcheck shell=bash

# _gpu_adopt_offer WORD: completes WORD from the lines of standard input. `compgen -W` would expand what they hold.
_gpu_adopt_offer() {
	local line
	while read -r line; do
		[[ $line == "$1"* ]] && COMPREPLY+=("$line")
	done
}

_gpu_adopt() {
	local word=$2 previous=$3 command=${COMP_WORDS[1]} program=${1/#\~\//$HOME/}
	COMPREPLY=()

	if ((COMP_CWORD == 1)); then
		_gpu_adopt_offer "$word" < <("$program" --help | sed -n 's/^  \([a-z-]\+\)  .*/\1/p'; printf '%s\n' --help --version)
		return 0
	fi
	# What follows is the command of `run`.
	if [[ " ${COMP_WORDS[*]:2:COMP_CWORD-2} " == *" -- "* ]]; then
		compopt -o default 2>/dev/null
		[[ $previous == -- ]] && _gpu_adopt_offer "$word" < <(compgen -c -- "$word")
		return 0
	fi
	# bash makes three words of --root=DIR.
	[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

	case $previous in
	--root)
		compopt -o dirnames 2>/dev/null
		;;
	--service)
		_gpu_adopt_offer "$word" < <(ls /etc/pam.d)
		;;
	--user)
		_gpu_adopt_offer "$word" < <(compgen -u -- "$word")
		;;
	--gpus | --like | --node | --pid) ;;
	*)
		_gpu_adopt_offer "$word" < <("$program" "$command" --help 2>/dev/null |
			sed '/^$/q' | grep -o -- '--[a-z][a-z-]*'; echo --help)
		;;
	esac
	return 0
}

complete -F _gpu_adopt gpu-adopt
