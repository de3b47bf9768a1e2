#compdef bcryptsetup
# SPDX-License-Identifier: GPL-2.0-or-later
# zsh completion for bcryptsetup. Its tables come from the program's own at build time.

local program=$words[1] verb operands word operand action
local -a verbs specs names
local -i position=1
# @TABLES@

# Options may stand before the verb.
_bcryptsetup_describe ''
for word in $words[2,CURRENT-1]; do
	_bcryptsetup_describe $word
	[[ -z $verb ]] || break
done

specs+=('1:verb:{_describe -t verbs verb verbs}')
for operand in $=operands; do
	case $((++position)):$operand in
	*DEV*|*FILE*) action=_files ;;
	*'|'*) action="(${operand//|/ })" ;;
	*DIR*) action='_files -/' ;;
	2:*NAME*)
		if [[ $verb == attach ]]; then
			names=(${${(f)"$(_call_program names $program check-tab 2>/dev/null)"}%% *})
		else
			# The user's own, and root's for a line that starts with sudo.
			names=(${(f)"$(_call_program names $program list 2>/dev/null)"})
			names=(${${names[2,-1]}%% *} /dev/mapper/^control(N:t))
		fi
		action='{compadd -a names}'
		;;
	*) action=' ' ;;
	esac
	specs+=("$position:${operand//[][]/}:$action")
done
_arguments -s -S $specs
