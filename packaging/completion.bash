# shellcheck shell=bash
# Bash completion for refcnt-collect and refcnt-analyze. Words come from --help, so none goes stale.

_refcnt_offer() {
	mapfile -t COMPREPLY < <(compgen "$@" -- "${COMP_WORDS[COMP_CWORD]#=}")
}

_refcnt_options() {
	sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p' <<<"$1"
}

# The option whose value is being typed, if any. Bash makes three words of --format=json.
_refcnt_previous() {
	local word=${COMP_WORDS[COMP_CWORD - 1]}
	[[ $word == = ]] && word=${COMP_WORDS[COMP_CWORD - 2]}
	printf '%s\n' "$word"
}

_refcnt_collect() {
	local help word i
	help=$("$1" --help 2>/dev/null)
	COMPREPLY=()

	# Past the options, the words are the traced command's.
	for ((i = 1; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word != -* ]] || [[ $word == -- && $i -lt $COMP_CWORD ]]; then
			[[ $word == -- ]] && ((i++))
			if declare -F _command_offset >/dev/null; then
				_command_offset "$i"
			elif ((i == COMP_CWORD)); then
				_refcnt_offer -c
			fi
			return
		fi
		[[ ${COMP_WORDS[i + 1]-} == = ]] && ((i++))
		((i < COMP_CWORD)) && grep -qE -- " $word(, --[a-z-]+)?[ =][A-Z]+\b" <<<"$help" && ((i++))
	done
	if [[ $(_refcnt_previous) == --preset ]]; then
		_refcnt_offer -W "$("$1" --list-presets)"
	elif [[ ${COMP_WORDS[COMP_CWORD]} == -* ]]; then
		_refcnt_offer -W "$(_refcnt_options "$help")"
	fi
}

_refcnt_analyze() {
	local help
	COMPREPLY=()
	if ((COMP_CWORD == 1)); then
		help=$("$1" --help 2>/dev/null)
		_refcnt_offer -W "$(sed -nE 's/^  ([a-z]+)  .*/\1/p' <<<"$help") $(_refcnt_options "$help")"
		return
	fi
	help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
	case $(_refcnt_previous) in
	-f | --format) _refcnt_offer -W "$(sed -n 's/.*--format FORMAT//p' <<<"$help" | tr -d ,)" ;;
	--color) _refcnt_offer -W 'auto always never' ;;
	*) [[ ${COMP_WORDS[COMP_CWORD]} != -* ]] || _refcnt_offer -W "$(_refcnt_options "$help")" ;;
	esac
}

complete -o default -F _refcnt_collect refcnt-collect
complete -o default -F _refcnt_analyze refcnt-analyze
