# jansson. json_incref and json_decref are inline, so most changes of the count are in its users.

[json_t]
requires = json_delete
new = json_object, json_array, json_string, json_stringn, json_string*_nocheck, json_integer,
	json_real, json_*sprintf, json_load*, json_pack*, json_vpack_ex, json_copy, json_deep_copy
get = json_incref
put = json_decref
free = json_delete
inline = yes
count = struct json_t.refcount
offset = 8
width = 8
immortal = -1
leaf = *object >= 2	# strings and numbers
births = code
revives = no
