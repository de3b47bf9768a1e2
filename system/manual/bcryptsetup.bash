# SPDX-License-Identifier: GPL-2.0-or-later
# shellcheck shell=bash disable=SC2207
# bash completion for bcryptsetup. Its tables come from the program's own at build time.

_bcryptsetup_names() {
	if [ "$1" = attach ]; then
		"${words[0]}" check-tab 2>/dev/null | cut -d ' ' -f 1
	else
		# The user's own, and root's for a line that starts with sudo.
		"${words[0]}" list 2>/dev/null | sed '1d; s/ .*//'
		find /dev/mapper -mindepth 1 ! -name control -printf '%f\n' 2>/dev/null
	fi
}

_bcryptsetup() {
	local cur prev words cword split verb='' word index count=0 wanted
	local -a verbs=() kinds
	local -A aliases=() operands=() options=() values=()
	_init_completion -s || return
	# @TABLES@

	if [[ $prev == -* && ${values[$prev]+set} ]]; then
		if [ "${values[$prev]}" = FILE ]; then
			_filedir
		else
			COMPREPLY=($(compgen -W "${values[$prev]}" -- "$cur"))
		fi
		return
	fi
	! $split || return 0

	for ((index = 1; index < cword; index++)); do
		word=${words[index]}
		if [[ $word == -?* ]]; then
			[[ ! ${values[$word]+set} ]] || ((++index))
		elif [ -z "$verb" ]; then
			verb=${aliases[${word:-help}]:-$word}
		else
			((++count))
		fi
	done

	if [[ $cur == -* ]]; then
		COMPREPLY=($(compgen -W "${options[${verb:-help}]-}" -- "$cur"))
	elif [[ -z $verb || $verb == help ]]; then
		[[ $cur != luks* ]] || verbs+=("${!aliases[@]}")
		COMPREPLY=($(compgen -W "${verbs[*]}" -- "$cur"))
	else
		read -ra kinds <<<"${operands[$verb]-}"
		wanted=${kinds[count]-}
		# A name in second place is a new one.
		if [[ $count == 0 && $wanted == *NAME* ]]; then
			COMPREPLY=($(compgen -W "$(_bcryptsetup_names "$verb")" -- "$cur"))
		fi
		[[ $wanted != *'|'* ]] || COMPREPLY=($(compgen -W "${wanted//|/ }" -- "$cur"))
		[[ $wanted != *@(DEV|FILE)* ]] || _filedir
		[[ $wanted != *DIR* ]] || _filedir -d
	fi
}

complete -F _bcryptsetup bcryptsetup
