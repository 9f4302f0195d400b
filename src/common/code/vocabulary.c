/* The words by which programmers name counts, constructors and destructors. */
#include "common/code/vocabulary.h"

#include <ctype.h>

#include "common/base/util.h"

void name_words_split(const char *name, char words[NAME_WORDS_SIZE])
{
	size_t length = 1;

	words[0] = ' ';
	for (const char *c = name ?: ""; *c && *c != '<' && length < NAME_WORDS_SIZE - 3; c++) {
		bool is_letter = isalpha((unsigned char)*c);
		bool begins_word =
			isupper((unsigned char)*c) && c > name && islower((unsigned char)c[-1]);

		if ((!is_letter || begins_word) && words[length - 1] != ' ')
			words[length++] = ' ';
		if (is_letter)
			words[length++] = (char)tolower((unsigned char)*c);
	}
	if (words[length - 1] != ' ')
		words[length++] = ' ';
	words[length] = '\0';
}

bool name_has_phrase(const char *name, const char *phrases)
{
	char words[NAME_WORDS_SIZE];

	name_words_split(name, words);
	for (size_t length; *phrases; phrases += length + !!phrases[length]) {
		length = strcspn(phrases, ",");
		if (memmem(words, strlen(words), phrases, length))
			return true;
	}
	return false;
}

bool is_quantity_name(const char *member)
{
	return name_has_phrase(member,
			       " nref , nrefs , n ref , n refs , num refs , nr refs , numrefs ");
}

enum name_rank count_name_rank(const char *member)
{
	if (name_has_phrase(member, "weak, max , min , total , peak "))
		return NAME_UNRELATED;
	if (name_has_phrase(
		    member,
		    "refcn,refcou, refct , refc , ref cn, ref cou, refs cou, reference cou, kref ,"
		    "usecn,usecou, use cou, use cn, usage cou,retaincou, retain cou") ||
	    is_quantity_name(member))
		return NAME_SURE;
	if (name_has_phrase(member, " ref , refs , references , rc , rcount , rcnt "))
		return NAME_LIKELY;
	if (name_has_phrase(
		    member,
		    "count ,counter ,cnt , usage , users , nusers , uses , use , used , inuse , hold , holds , holders ,"
		    " owners , pins , pinned , links , nlink , retain, strong , shares , sharers , handles , opens , claims , leases "))
		return NAME_POSSIBLE;
	return NAME_UNRELATED;
}

bool is_length_name(const char *member)
{
	return name_has_phrase(
		member,
		" len , length , size , depth , level , index , pos , items , entries , elements ");
}

bool is_count_name(const char *member)
{
	return count_name_rank(member) != NAME_UNRELATED;
}

bool is_count_type_name(const char *type)
{
	return name_has_phrase(
		       type, "refcount ,refcnt , ref count , ref cnt , kref , urcu ref , ref t ") &&
	       !name_has_phrase(type, " base ");
}

bool is_wrapper_type_name(const char *type)
{
	return is_count_type_name(type) || name_has_phrase(type, " atomic");
}

bool is_header_type_name(const char *type)
{
	return is_count_type_name(type) || name_has_phrase(type, " ref , refs , rc ");
}

bool is_count_helper_name(const char *function)
{
	return name_has_phrase(function, "refcount,refcnt, ref count , kref , atomic");
}

bool is_constructor_name(const char *function)
{
	return name_has_phrase(function,
			       " new , create , alloc , allocate , make , dup , clone , copy ");
}

bool is_destructor_name(const char *function)
{
	return name_has_phrase(
		function,
		" free , delete , del , destroy , destruct, dtor , finalize , finalise , dealloc,"
		" retire , kill , reap , release , dispose , fini , teardown , discard , reclaim ,"
		" cleanup ");
}

bool is_deallocator_name(const char *function)
{
	return !strcmp(function, "free") || !strcmp(function, "g_free") ||
	       !strcmp(function, "g_slice_free1") || !strncmp(function, "_ZdlPv", 6);
}

bool is_zeroing_allocator_name(const char *function)
{
	return strstr(function, "calloc") || strstr(function, "zalloc") ||
	       strstr(function, "alloc0");
}
